/*
 * Rejects the input that would crash libtraceevent. A format is a small program, and the library
 * trusts both it and the payload, which here come from a file.
 */
#pragma once

#include <traceevent/event-parse.h>

#include "core/cursor.h"
#include "core/error.h"

/* Neither a field's offset nor its size may be larger. */
#define TRACEPOINT_MAX_PAYLOAD_SIZE (64 * KIB)

/* Gives the event, which @parser owns; or NULL if @format is damaged. It is tried in a child. */
MUST_CHECK struct error *tracepoint_guard_parse(struct tep_handle *parser, const char *format,
						struct tep_event **event);

/* Whether the event's "print fmt" can be run on @payload. */
bool tracepoint_guard_allows(struct tep_event *event, struct cursor payload);
