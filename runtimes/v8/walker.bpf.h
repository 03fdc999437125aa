/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Captures which function each JavaScript frame of a thread runs, with its name and its script's.
 * The frames are on the native stack, but all that they hold is a closure, which the collector may
 * have moved or freed a millisecond later. It may do so to their code too, which is why that gets
 * a mark.
 *
 * It searches the stack for what looks like such a frame, and does not follow the frame pointers,
 * since any C library on the way may break their chain.
 */
#pragma once

#include "runtimes/v8/records.bpf.h"

#define v8_number V8_LANGUAGE
#define v8_has_gaps 0

#define V8_MAX_SEARCH_STEPS 32768
#define V8_MAX_RECORD_STEPS 8192

/* The closure is passed in one of the first registers. */
#define V8_ARGUMENT_REGISTERS 8

/* A caller's frame is no further up than this. */
#define V8_MAX_FRAME_SIZE (8 << 20)

/* Above these, arm64 may sign a return address. */
#define V8_ADDRESS_MASK ((1ULL << 48) - 1)

DWPROF_INLINE __u16 v8_number_function(const struct dwprof_thread *thread, struct v8_walk *walk,
				       __u64 closure)
{
	const __u64 shared = WALKER_WORD(closure - V8_OBJECT_TAG + walk->layout.closure_shared);
	__u16 *number = &walk->function_by_address[v8_hash(shared) % V8_FUNCTION_SLOTS];

	if (!V8_IS_OBJECT(shared))
		return V8_NO_FUNCTION;
	if (*number >= walk->function_count ||
	    walk->functions[*number % V8_MAX_FUNCTIONS] != shared) {
		if (walk->function_count >= V8_MAX_FUNCTIONS)
			return V8_NO_FUNCTION;
		walk->functions[walk->function_count % V8_MAX_FUNCTIONS] = shared;
		*number = walk->function_count++;
	}
	return *number;
}

/* The built-ins never move, and so need none. */
DWPROF_INLINE __u16 v8_read_mark(const struct dwprof_thread *thread, struct v8_walk *walk,
				 __u64 address)
{
	if (address - walk->built_ins_start < walk->built_ins_size)
		return 0;
	return V8_MARK_OF(WALKER_WORD(V8_MARKED_WORD(address)));
}

DWPROF_SHARED(v8_add_frame, struct v8_walk, walk, offset, closure)
{
	struct v8_frame_record *frames = (void *)(&walk->result + 1);
	const struct v8_frame_record frame = {
		offset,
		V8_IS_OBJECT(closure) ? v8_number_function(thread, walk, closure) : V8_NO_FUNCTION,
		v8_read_mark(thread, walk, walk->return_address),
	};

	if (frame.function == V8_NO_FUNCTION && !frame.caller_mark)
		return 0;
	frames[walk->result.frame_count++ % V8_MAX_FRAMES] = frame;
	walk->size += sizeof(frame);
	return 0;
}

/*
 * Goes on to the next saved frame pointer that has a context and a closure below it, or a type.
 * A frame of the second kind has no function, but its caller may have one.
 */
DWPROF_STEP(v8_search, struct v8_walk, walk)
{
	const __u64 *word = walk->window;
	__u64 frame = walk->next - V8_FRAME_CLOSURE;

	if (frame >= walk->stack_end || walk->result.frame_count >= V8_MAX_FRAMES)
		return 1;
	dwprof_read(thread, walk->next, walk->window, sizeof(walk->window));
	walk->next += V8_WINDOW_WORDS * V8_WORD;
	for (__u64 i = 0; i < V8_WINDOW_WORDS; i++, frame += V8_WORD) {
		const __u64 closure = word[i], context = word[i + 1];

		if (word[i + 2] - frame < V8_MAX_FRAME_SIZE &&
		    (V8_IS_OBJECT(context) ? V8_IS_OBJECT(closure) : V8_IS_FRAME_TYPE(context))) {
			walk->next = frame + V8_WORD;
			walk->return_address = word[i + 3] & V8_ADDRESS_MASK;
			v8_add_frame(thread, walk, frame - walk->result.stack_start,
				     V8_IS_OBJECT(context) ? closure : 0);
			break;
		}
	}
	return 0;
}

DWPROF_STEP(v8_record, struct v8_walk, walk)
{
	return v8_add_next(thread, walk);
}

/* Returns the size of the result at the start of @walk, or 0 if the thread runs no JavaScript. */
DWPROF_INLINE __u32 v8_walk(const struct dwprof_thread *thread,
			    const struct walker_description *description,
			    const struct walker_start *start, struct v8_walk *walk)
{
	__u64 pc_register;

	v8_begin_result(walk, (const struct v8_layout *)description->layout);
	walk->result.stack_start = walk->next = start->stack_start;
	walk->stack_end = start->stack_end;
	walk->built_ins_start = description->code_address;
	walk->built_ins_size = description->code_size;
	pc_register = walk->layout.pc_register;
	DWPROF_OPAQUE(pc_register);
	if (pc_register >= DWPROF_REGISTER_COUNT)
		return 0;
	walk->result.leaf_mark = v8_read_mark(thread, walk, start->registers[pc_register]);
	/* A function that has yet to make its frame is known only by this. It gets no mark. */
	walk->return_address = walk->built_ins_start;
	v8_add_frame(thread, walk, 0,
		     start->registers[walk->layout.closure_register % V8_ARGUMENT_REGISTERS]);
	DWPROF_REPEAT(thread, v8_search, walk, V8_MAX_SEARCH_STEPS, V8_MAX_SEARCH_STEPS);
	if (!walk->function_count)
		return 0;
	DWPROF_REPEAT(thread, v8_record, walk, V8_MAX_RECORD_STEPS, V8_MAX_RECORD_STEPS);
	return walk->size;
}
