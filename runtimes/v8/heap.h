/*
 * Reads V8's objects from the running process, some time after the sample that led to them.
 *
 * That time is counted in rounds. A round begins with the first sample that was taken after the
 * previous round began. So whatever is read in a round is read after all of its samples, and what
 * was read two rounds earlier was read before them. An object that is the same in both readings
 * was there when the sample was taken.
 */
#pragma once

#include "core/arena.h"
#include "core/map.h"
#include "runtimes/v8/build.h"

#define V8_WINDOW_COUNT 16
#define V8_WINDOW_SIZE 192

struct v8_heap {
	const struct v8_build *build;
	struct runtime_memory *memory;
	uint64_t round; /* from 1 */
	uint64_t round_start_ns;
	struct map types;   /* by map, as read in this round: one more than the type */
	struct arena known; /* for all that has been learnt from the objects */

	/* Each read is a system call, so it also takes the bytes that are likely to be next. */
	uint64_t window_starts[V8_WINDOW_COUNT];
	uint8_t windows[V8_WINDOW_COUNT][V8_WINDOW_SIZE];
	size_t window_count; /* a new one replaces the oldest */
};

/*
 * Begins a sample, and returns whether it begins a round. If so, it reads a byte at @witness, by
 * which a replay knows that too.
 */
bool v8_heap_begin(struct v8_heap *heap, const struct runtime_sample *sample, uint64_t witness);
void v8_heap_deinit(struct v8_heap *heap);

/* Whether a reading in that @round came before the present sample. */
static inline bool v8_heap_precedes_sample(const struct v8_heap *heap, uint64_t round)
{
	return round + 2 <= heap->round;
}

/* The bytes may be from earlier in this sample, but not from before v8_heap_refresh(). */
bool v8_heap_read(struct v8_heap *heap, uint64_t address, void *to, size_t size);

static inline void v8_heap_refresh(struct v8_heap *heap)
{
	heap->window_count = 0;
}

/* These take any word as @object. What cannot be read is 0, or V8_NO_TYPE. */
#define V8_NO_TYPE UINT16_MAX
uint64_t v8_heap_member(struct v8_heap *heap, uint64_t object, uint64_t offset);
uint16_t v8_heap_type_of_map(struct v8_heap *heap, uint64_t map);
uint16_t v8_heap_type(struct v8_heap *heap, uint64_t object);

/* Gives @object; or its new copy, if the collector is at work and has just moved it. */
uint64_t v8_heap_follow(struct v8_heap *heap, uint64_t object);

/*
 * Copies the items of @array, which have @item_size bytes each and begin at @offset. The cursor is
 * over @copy, and has failed if they cannot be read or are too many.
 */
struct cursor v8_heap_array(struct v8_heap *heap, uint64_t array, uint64_t offset, size_t item_size,
			    struct buffer *copy);
