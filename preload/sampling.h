/* Chooses blocks, as bpf/heap.h says, and tells the recorder of them and of their frees. */
#pragma once

#include "preload/blocks.h"
#include "preload/threads.h"

extern HIDDEN _Atomic uint64_t sampling_interval;

/* If the program's own allocator hides ours, nothing is chosen: it needs probes. */
void sampling_start(bool is_bypassed);

void sampling_tell_deep_binding(void);

uint64_t sampling_seed(void);
void sampling_tell_block(const void *block, uint64_t weight);

/* Takes an id from blocks_take(), or HEAP_UNWATCHED. */
void sampling_tell_free(uint64_t id);

/* A linear congruential generator, with the constants of Knuth's MMIX. Its high bits are good. */
static inline uint32_t sampling_draw(struct thread *self)
{
	uint64_t random = self->random;

	if (RARELY(!random))
		random = sampling_seed();
	self->random = random * 6364136223846793005U + 1442695040888963407U;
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

static inline void *sampling_end(struct thread *self, void *block, size_t size)
{
	uint64_t weight;

	if (RARELY(!block || block == self->latest))
		return block;
	self->latest = block;
	/* If a live block has this address, it was freed in some way that passes us by. */
	sampling_free(block);
	weight = heap_weigh(size, atomic_load_explicit(&sampling_interval, memory_order_relaxed),
			    sampling_draw(self));
	if (RARELY(weight) && !self->is_muted)
		sampling_tell_block(block, weight);
	return block;
}
