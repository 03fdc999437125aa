/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Captures which function each JavaScript frame of a thread runs, with its name and its script's.
 * The frames are on the native stack, but all that they hold is a closure, which the collector may
 * have moved or freed a millisecond later.
 *
 * It searches the stack for what looks like such a frame, and does not follow the frame pointers,
 * since any C library on the way may break their chain.
 */
#pragma once

#include "runtimes/v8/records.bpf.h"

#define v8_number V8_LANGUAGE
#define v8_has_gaps 0

#define V8_MAX_SEARCH_STEPS 16384
#define V8_MAX_RECORD_STEPS 8192

/* The closure is passed in one of the first registers. */
#define V8_ARGUMENT_REGISTERS 8

/* A caller's frame is no further up than this. */
#define V8_MAX_FRAME_SIZE (8 << 20)

DWPROF_INLINE void v8_add_frame(const struct dwprof_thread *thread, struct v8_walk *walk,
				__u32 offset, __u64 closure)
{
	const __u64 shared = V8_WORD_AT(closure - V8_OBJECT_TAG + walk->layout.closure_shared);
	__u16 *number = &walk->function_by_address[v8_hash(shared) % V8_FUNCTION_SLOTS];
	struct v8_frame_record *frames = (void *)(&walk->result + 1);

	if (!V8_IS_OBJECT(shared))
		return;
	if (*number >= walk->function_count ||
	    walk->functions[*number % V8_MAX_FUNCTIONS] != shared) {
		if (walk->function_count >= V8_MAX_FUNCTIONS)
			return;
		walk->functions[walk->function_count % V8_MAX_FUNCTIONS] = shared;
		*number = walk->function_count++;
	}
	frames[walk->result.frame_count++ % V8_MAX_FRAMES] =
		(struct v8_frame_record){ offset, *number };
	walk->size += sizeof(*frames);
}

/* Goes on to the next closure that has a context and a saved frame pointer above it. */
DWPROF_STEP(v8_search, struct v8_walk, walk)
{
	const __u64 *word = walk->window;
	__u64 frame = walk->next - V8_FRAME_CLOSURE;

	if (!WALKER_IS_ON(v8_number) || frame >= walk->stack_end ||
	    walk->result.frame_count >= V8_MAX_FRAMES)
		return 1;
	dwprof_read(thread, walk->next, walk->window, sizeof(walk->window));
	walk->next += V8_WINDOW_WORDS * V8_WORD;
	for (__u64 i = 0; i < V8_WINDOW_WORDS; i++, frame += V8_WORD) {
		if (word[i + 2] - frame < V8_MAX_FRAME_SIZE && V8_IS_OBJECT(word[i]) &&
		    V8_IS_OBJECT(word[i + 1])) {
			walk->next = frame + V8_WORD;
			v8_add_frame(thread, walk, frame - walk->result.stack_start, word[i]);
			break;
		}
	}
	return 0;
}

DWPROF_STEP(v8_record, struct v8_walk, walk)
{
	return !WALKER_IS_ON(v8_number) || v8_add_next(thread, walk);
}

/* Returns the size of the result at the start of @walk, or 0 if the thread runs no JavaScript. */
DWPROF_INLINE __u32 v8_walk(const struct dwprof_thread *thread,
			    const struct walker_description *description,
			    const struct walker_start *start, struct v8_walk *walk)
{
	__u64 closure;

	v8_begin_result(walk, (const struct v8_layout *)description->layout);
	walk->result.stack_start = walk->next = start->stack_start;
	walk->stack_end = start->stack_end;
	/* A function that has yet to make its frame is known only by this. */
	closure = start->registers[walk->layout.closure_register % V8_ARGUMENT_REGISTERS];
	if (V8_IS_OBJECT(closure))
		v8_add_frame(thread, walk, 0, closure);
	DWPROF_REPEAT(thread, v8_search, walk, V8_MAX_SEARCH_STEPS, V8_MAX_SEARCH_STEPS);
	if (!walk->function_count)
		return 0;
	DWPROF_REPEAT(thread, v8_record, walk, V8_MAX_RECORD_STEPS, V8_MAX_RECORD_STEPS);
	return walk->size;
}
