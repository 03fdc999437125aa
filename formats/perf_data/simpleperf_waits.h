/*
 * The waits of `simpleperf record --trace-offcpu`.
 *
 * It samples a thread as that leaves the CPU. The sample is held until the thread's next sign of
 * life, which gives the wait its length: a record of its return or, in older files, its next
 * sample.
 */
#pragma once

#include "core/cursor.h"
#include "core/event.h"
#include "core/map.h"

struct simpleperf_wait {
	uint64_t start_ns;
	enum stack_end chain_end;
	enum wait_state state;
	size_t size;
	uint64_t record[]; /* the sample */
};

/* All zeros is an empty one. */
struct simpleperf_waits {
	struct map by_tid;
	size_t held_bytes;
	uint64_t dropped_count;
};

/* Holds a copy of @record, of which @event is the sample. The thread must have no other. */
MUST_CHECK struct error *simpleperf_waits_begin(struct simpleperf_waits *waits,
						const struct event *event, struct cursor record);

/* Takes any event. Returns the wait that it ends, which the caller frees; or NULL. */
struct simpleperf_wait *simpleperf_waits_follow(struct simpleperf_waits *waits,
						const struct event *event);

/* How many waits have had no end so far. */
uint64_t simpleperf_waits_unended(const struct simpleperf_waits *waits);

void simpleperf_waits_deinit(struct simpleperf_waits *waits);
