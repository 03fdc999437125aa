/*
 * Tells whether a script was there before a sample. An isolate numbers its scripts in order, so
 * that holds if the same thread had been seen by then to have this script, or a later one.
 */
#pragma once

#include "runtimes/v8/heap.h"

struct v8_ages {
	struct map newest; /* by thread: a struct v8_sighting */
	struct v8_sighting *undated;
	uint32_t tid; /* of the present sample */
	uint64_t time_ns;
};

void v8_ages_begin(struct v8_ages *ages, const struct runtime_sample *sample);

/* Notes that the present sample's thread has the script @id. */
MUST_CHECK struct error *v8_ages_note(struct v8_ages *ages, struct v8_heap *heap, uint32_t id);

bool v8_ages_precedes_sample(const struct v8_ages *ages, uint32_t id);
void v8_ages_deinit(struct v8_ages *ages);
