/*
 * The lengths of single waits and calls.
 *
 * A sample's period is the time that it stands for, which need not be the length of its wait. A
 * short wait that was sampled stands for others too, and a long one may be recorded in pieces.
 */
#pragma once

#include "core/trigger.h"

/* What a sample says of lengths, once that has been sorted out. All zeros if it has none. */
struct length {
	uint64_t ns; /* of the whole wait or call */
	/* How many such the sample stands for. Of a wait's pieces only the last counts. */
	double count;
};

/* Whether each sample of the event with that name is one call, with its length as the period. */
bool length_is_of_calls(const char *event_name);

/* A waker's sample has the length of the wait that it ended. */
bool length_is_known_for(const struct trigger *trigger);

/* Parses a time such as 500ns, 10ms or 1.5s. A bare number is in microseconds, as in bcc. */
MUST_CHECK bool length_parse(const char *text, uint64_t *ns);
