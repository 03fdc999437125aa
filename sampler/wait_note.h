/* Puts what the notes of a wait say (bpf/waits.h) into its sample. */
#pragma once

#include "bpf/waits.h"
#include "core/event.h"

/* The perf backend's sample of a context switch has no note, and so says nothing of its call. */
static inline void wait_note_take_lock(struct sample *sample)
{
	struct waits_note own = { .lock = WAITS_LOCK_IS_UNSURE };

	if (sample->payload_size == sizeof(own))
		memcpy(&own, sample->payload, sizeof(own));
	sample->lock.address = own.lock & WAITS_LOCK_ADDRESS;
	if (own.lock & WAITS_LOCK_IS_VECTOR)
		sample->lock_doubt = LOCK_DOUBT_VECTOR;
	else if (own.lock & WAITS_LOCK_IS_UNSURE)
		sample->lock_doubt = LOCK_DOUBT_CALL;
}

/*
 * @sample is the part that has the stacks of a wait or of its waker. It has its period already, and
 * still has its own note as the payload. @end is the note that came with that period.
 */
static inline void wait_note_apply(const struct waits_note *end, struct sample *sample)
{
	sample->length_ns = end->length_ns == sample->period ? 0 : end->length_ns;
	sample->goes_on = end->goes_on;
	sample->wait_state = sample->is_waker ? WAIT_NONE : (enum wait_state)end->state;
	if (sample->wait_state == WAIT_SLEEP)
		wait_note_take_lock(sample);
}
