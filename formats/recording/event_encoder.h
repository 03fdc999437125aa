/* Turns events into records. */
#pragma once

#include "formats/recording/interner.h"

struct event_encoder {
	struct interner interner; /* its chunks take the records */
	bool raw_stacks;
	struct event_context context;
	VECTOR(uint64_t) periods; /* of each trigger's last sample */
};

/* Refuses an event that a reader would refuse. */
MUST_CHECK struct error *event_encoder_add(struct event_encoder *encoder,
					   const struct event *event);

/* From here on no record depends on an earlier one. Triggers must be added again. */
void event_encoder_restart(struct event_encoder *encoder);
void event_encoder_deinit(struct event_encoder *encoder);
