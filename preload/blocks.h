/*
 * The chosen blocks that are live, so that only their frees reach the recorder.
 *
 * Each has a slot, whose number is its id. Nearly every free is of another block, and learns that
 * from one counter of a small filter.
 */
#pragma once

#include <stdatomic.h>

#include "preload/preload.h"

#define BLOCKS_FILTER_BITS 15

/* For each value of a hash, how many blocks have it. */
extern HIDDEN _Atomic uint16_t blocks_filter[1 << BLOCKS_FILTER_BITS];

static inline _Atomic uint16_t *blocks_counter(const void *block)
{
	return &blocks_filter[preload_hash((uintptr_t)block) >> (32 - BLOCKS_FILTER_BITS)];
}

static inline bool blocks_may_have(const void *block)
{
	return atomic_load_explicit(blocks_counter(block), memory_order_relaxed);
}

/* Gives the new block's id, or HEAP_UNWATCHED if there is no room. */
uint64_t blocks_add(const void *block);

/*
 * Gives the block's id, or HEAP_UNWATCHED if it is not there. Its address is then free for another
 * block, but its id is not, until one of the next two is called.
 */
uint64_t blocks_take(const void *block);
void blocks_put_back(uint64_t id, const void *block);
void blocks_release(uint64_t id);
