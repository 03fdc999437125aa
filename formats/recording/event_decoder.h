/* Turns records into events. */
#pragma once

#include "core/buffer.h"
#include "core/event.h"
#include "formats/recording/dictionary.h"

typedef VECTOR(uint64_t) address_list;

struct event_decoder {
	struct dictionary dictionary;
	struct event_context context;
	VECTOR(uint64_t) periods; /* of each trigger's last sample */

	/* What the last event points to, beside its record. */
	struct snapshot snapshot;
	address_list kernel_chain, user_chain;
	struct buffer calls; /* a copy, since runtimes read them as aligned structs */
};

/*
 * Takes one record, and sets @has_event if that has filled in @event. A record that makes no sense
 * marks @from as failed; an error means that memory ran out.
 */
MUST_CHECK struct error *event_decoder_take(struct event_decoder *decoder, uint64_t type,
					    struct cursor *from, struct event *event,
					    bool *has_event);

void event_decoder_restart(struct event_decoder *decoder);
void event_decoder_deinit(struct event_decoder *decoder);
