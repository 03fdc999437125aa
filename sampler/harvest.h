/*
 * One round of draining the kernel's rings, which are in order only within themselves.
 *
 * The horizon is the time at which the round began. Whatever caused an event before the horizon was
 * in some ring by then, so those events can be sorted and released. The rest wait for a round.
 */
#pragma once

#include "core/batch.h"
#include "core/clock.h"

struct harvest {
	uint64_t horizon_ns;
	struct batch *ripe;
	struct batch *early; /* becomes the next round's ripe batch */
};

/* Begins a round now. The empty @batch becomes its ripe one, and starts with what was @early. */
static inline struct harvest harvest_begin(struct batch *batch, struct batch *early)
{
	const struct batch empty = *batch;

	*batch = *early;
	*early = empty;
	return (struct harvest){ clock_ns(CLOCK_MONOTONIC), batch, early };
}

MUST_CHECK static inline struct error *harvest_add(struct harvest *harvest,
						   const struct event *event)
{
	return batch_add(event->time_ns <= harvest->horizon_ns ? harvest->ripe : harvest->early,
			 event);
}

/* Does nothing if @count is 0. */
MUST_CHECK static inline struct error *harvest_add_loss(struct harvest *harvest,
							enum loss_kind kind, uint64_t count)
{
	const struct event event = { .type = EVENT_LOSS,
				     .time_ns = harvest->horizon_ns,
				     .loss = { kind, count } };

	return count ? harvest_add(harvest, &event) : NULL;
}
