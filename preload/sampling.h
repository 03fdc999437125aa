/* Chooses blocks, as bpf/heap.h says, and tells the recorder of them and of their frees. */
#pragma once

#include "preload/blocks.h"
#include "preload/threads.h"

extern HIDDEN _Atomic uint64_t sampling_interval;

/* If the program's own allocator hides ours, nothing is chosen: it needs probes. */
void sampling_start(bool is_bypassed);

void sampling_tell_deep_binding(void);

/* The rare end of sampling_end(), where @weight may be 0. Gives @block. */
void *sampling_settle(const struct thread *self, void *block, uint64_t weight);

/* Takes an id from blocks_take(), or HEAP_UNWATCHED. */
void sampling_tell_free(uint64_t id);

/* A linear congruential generator, with the multiplier of Knuth's MMIX. Its high bits are good. */
static inline uint32_t sampling_draw(struct thread *self)
{
	self->random = self->random * 6364136223846793005U + 1;
	return self->random >> 32;
}

/* Call it before the allocator has the block back. */
static inline void sampling_free(const void *block)
{
	if (RARELY(blocks_may_have(block)))
		sampling_tell_free(blocks_take(block));
}

/*
 * These two go around a call of the allocator, which may call another through this library. Only
 * the innermost call that returns a block counts it. So nothing has to be undone after an
 * exception.
 */
static inline struct thread *sampling_begin(void)
{
	struct thread *self = threads_self();

	self->latest = NULL;
	return self;
}

INLINE void *sampling_end(struct thread *self, void *block, size_t size)
{
	uint64_t weight;

	if (RARELY(!block || block == self->latest))
		return block;
	self->latest = block;
	weight = heap_weigh(size, atomic_load_explicit(&sampling_interval, memory_order_relaxed),
			    sampling_draw(self));
	if (RARELY(weight || blocks_may_have(block)))
		return sampling_settle(self, block, weight);
	return block;
}
