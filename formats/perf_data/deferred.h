/*
 * Joins samples with their deferred user call chains (`perf record --call-graph fp,defer`).
 *
 * Such a sample holds a cookie in place of its user chain. The kernel writes the chain, with the
 * same cookie, when the thread returns to user space, which may be any time later. As in perf, the
 * sample is held until then, so it comes after later samples of other threads.
 */
#pragma once

#include "core/cursor.h"
#include "core/map.h"
#include "core/stage.h"

/* The caller sets the first field, and leaves the rest zeros. */
struct perf_deferred {
	struct stage *stage; /* takes the samples */

	struct map threads; /* by tid */
	size_t held_bytes;
	uint64_t unjoined_count; /* of samples that were given out without their user chain */
};

/* @event has no snapshot. What it points to is copied if it has to be held. */
MUST_CHECK struct error *perf_deferred_take_sample(struct perf_deferred *deferred,
						   struct event *event, uint64_t cookie);

/* @addresses are 8 bytes each, the leaf first. */
MUST_CHECK struct error *perf_deferred_take_chain(struct perf_deferred *deferred, uint32_t tid,
						  uint64_t cookie, struct cursor addresses);

/* These give out the samples whose chain can no longer come. */
MUST_CHECK struct error *perf_deferred_end_thread(struct perf_deferred *deferred, uint32_t tid);
MUST_CHECK struct error *perf_deferred_end(struct perf_deferred *deferred);

void perf_deferred_deinit(struct perf_deferred *deferred);
