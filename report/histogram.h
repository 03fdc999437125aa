/* A histogram of the lengths of single waits or calls, as text. */
#pragma once

#include "core/buffer.h"
#include "report/profile.h"

typedef VECTOR(struct profile_length) histogram_lengths;

/*
 * Adds a line of totals, a line of percentiles, and a table with a row for each range of lengths.
 * @lengths are of @event, and are not none. This sorts them.
 */
void histogram_add(struct buffer *text, const struct profile_event *event,
		   histogram_lengths *lengths);
