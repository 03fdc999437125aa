/*
 * One pass over all the kernel's rings. Each ring is in the order of time, but the rings are read
 * one after another, so their events must be merged.
 *
 * The horizon is the time at which the round began. Whatever caused an event before the horizon was
 * in some ring by then, so those events can be sorted and delivered. Later ones wait for the next
 * round.
 */
#pragma once

#include "core/batch.h"
#include "core/clock.h"

struct drain_round {
	uint64_t horizon_ns;
	struct batch *ready;
	struct batch *early; /* becomes the next round's ready batch */
};

/* Begins a round now. The empty @batch takes over the events that the last round left in @early. */
static inline struct drain_round drain_round_begin(struct batch *batch, struct batch *early)
{
	const struct batch empty = *batch;

	*batch = *early;
	*early = empty;
	return (struct drain_round){ clock_ns(CLOCK_MONOTONIC), batch, early };
}

MUST_CHECK static inline struct error *drain_round_add(struct drain_round *round,
						       const struct event *event)
{
	return batch_add(event->time_ns <= round->horizon_ns ? round->ready : round->early, event);
}

/* Does nothing if @count is 0. */
MUST_CHECK static inline struct error *drain_round_add_loss(struct drain_round *round,
							    enum loss_kind kind, uint64_t count)
{
	return batch_add_loss(round->ready, round->horizon_ns, kind, count);
}
