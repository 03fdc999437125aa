/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Captures the Ruby calls of a thread, with their names and lines. Nothing has to outlive the
 * sample, so code may be freed or moved, and the process may exit, at any time. Each object's type
 * is checked, since the collector may be moving it at this very moment.
 *
 * It takes two loops: over the threads for this one's execution context, and over that one's
 * control frames. A frame takes a step for each of its stages, so that no loop is within another.
 */
#pragma once

#include "runtimes/ruby/classes.bpf.h"
#include "runtimes/ruby/lines.bpf.h"
#include "runtimes/ruby/threads.bpf.h"

#define ruby_number RUBY_LANGUAGE
#define ruby_has_gaps 1

#define RUBY_MAX_FRAME_STEPS (6 * RUBY_MAX_CALLS)

/* The entries of one call, with three texts. */
#define RUBY_MAX_CALL_BYTES (6 * sizeof(struct ruby_entry) + 3ULL * RUBY_MAX_TEXT)

DWPROF_INLINE int ruby_add_call(struct ruby_walk *walk, __u16 function, __u32 line)
{
	ruby_add(walk, (struct ruby_entry){
			       .kind = walk->is_entered ? RUBY_ENTRY_ENTERED_CALL : RUBY_ENTRY_CALL,
			       .number = function,
			       .value = line,
		       });
	walk->frame += WALKER_OFFSET(frame_size);
	walk->call_count++;
	return RUBY_READ_FRAME;
}

/*
 * A path is a string, or an array of that and the real path. The latter stands in for a relative
 * one, which would name another file, or none, in the folder of whoever reads the recording.
 */
DWPROF_INLINE __u64 ruby_choose_path(const struct dwprof_thread *thread, struct ruby_walk *walk,
				     __u64 path)
{
	const __u64 given = ruby_array_item(thread, walk, path, 0);
	__u64 real;

	if (!given)
		return path;
	if (!ruby_read_string(thread, walk, given))
		return given;
	dwprof_read(thread, walk->word, &walk->word, 1);
	if ((__u8)walk->word == '/')
		return given;
	real = ruby_array_item(thread, walk, path, 1);
	return ruby_read_string(thread, walk, real) ? real : given;
}

DWPROF_INLINE __u32 ruby_add_path(const struct dwprof_thread *thread, struct ruby_walk *walk,
				  __u64 path)
{
	const struct ruby_seen_text *seen = ruby_recall_text(walk, path);
	__u32 number;

	if (seen)
		return seen->number;
	number = ruby_add_text(thread, walk, ruby_choose_path(thread, walk, path));
	ruby_keep_text(walk, (struct ruby_seen_text){ path, number, 0 });
	return number;
}

/* Leaves its body in the walk's words, or zeros. */
DWPROF_INLINE void ruby_read_body(const struct dwprof_thread *thread, struct ruby_walk *walk,
				  __u64 iseq)
{
	const __u64 kind = ruby_read_object(thread, walk, iseq) & RUBY_INTERNAL_MASK;

	WALKER_READ_STRUCT(kind == RUBY_INTERNAL_ISEQ ? WALKER_MEMBER(iseq_body) : 0,
			   WALKER_OFFSET(body_end));
}

/* Of the body in the walk's words. */
DWPROF_INLINE int ruby_is_nested_eval(const struct ruby_walk *walk)
{
	return (__u32)WALKER_MEMBER(body_type) == RUBY_FUNCTION_EVAL && WALKER_MEMBER(body_parent);
}

/* Gives its label. Evaluated code has that of the code around it, as in a backtrace. */
DWPROF_INLINE __u64 ruby_read_iseq(const struct dwprof_thread *thread, struct ruby_walk *walk,
				   struct ruby_seen_function *function)
{
	__u64 path, label;

	ruby_read_body(thread, walk, walk->iseq);
	walk->type = WALKER_MEMBER(body_type);
	function->code = WALKER_MEMBER(body_code);
	function->words = WALKER_MEMBER(body_words);
	function->lines = WALKER_MEMBER(body_lines);
	function->line_count = WALKER_MEMBER(body_line_count);
	function->line_index = WALKER_MEMBER(body_line_index);
	function->first_line =
		WALKER_MEMBER(body_first_line) >> WALKER_OFFSET(first_line_shift) % 64;
	path = WALKER_MEMBER(body_path);
	if (ruby_is_nested_eval(walk))
		ruby_read_body(thread, walk, WALKER_MEMBER(body_parent));
	if (ruby_is_nested_eval(walk))
		ruby_read_body(thread, walk, WALKER_MEMBER(body_outermost));
	label = WALKER_MEMBER(body_label);
	walk->texts.path = ruby_add_path(thread, walk, path);
	/* An instruction is the address of its handler. */
	if (!walk->head.in_loop)
		walk->head.in_loop = WALKER_WORD(function->code);
	return label;
}

DWPROF_INLINE int ruby_add_function(const struct dwprof_thread *thread, struct ruby_walk *walk)
{
	const __u64 slot = ruby_slot_of(walk->iseq + walk->method);
	struct ruby_seen_function *function = dwprof_anchor(&walk->functions[slot]);
	struct ruby_entry *entry;
	__u64 label = 0;

	ruby_fill(walk->has_function, slot);
	*function = (struct ruby_seen_function){ walk->iseq, walk->method,
						 .number = ++walk->function_count };
	walk->type = RUBY_FUNCTION_C_METHOD;
	if (walk->iseq)
		label = ruby_read_iseq(thread, walk, function);
	else if (walk->definition)
		label = ruby_name_of(thread, walk,
				     WALKER_WORD(walk->definition + WALKER_OFFSET(definition_id)));
	walk->texts.label = ruby_add_text(thread, walk, label);
	entry = ruby_add(walk, (struct ruby_entry){ RUBY_ENTRY_FUNCTION, walk->type, 0,
						    function->first_line });
	if (entry) {
		*(struct ruby_names *)(entry + 1) = walk->texts;
		walk->size += sizeof(walk->texts);
	}
	return ruby_add_call(walk, function->number, ruby_find_line(thread, walk, slot));
}

/* A frame's special variables take the place of its method, and then point to that. */
DWPROF_INLINE int ruby_read_method(const struct dwprof_thread *thread, struct ruby_walk *walk)
{
	const __u64 slot = ruby_slot_of(walk->iseq + walk->method);
	const struct ruby_seen_function *function = dwprof_anchor(&walk->functions[slot]);
	const struct ruby_seen_text *owner;
	__u64 kind;

	if (ruby_is_filled(walk->has_function, slot) && function->iseq == walk->iseq &&
	    function->method == walk->method)
		return ruby_add_call(walk, function->number, ruby_find_line(thread, walk, slot));
	kind = ruby_read_object(thread, walk, walk->method) & RUBY_INTERNAL_MASK;
	if (kind == RUBY_INTERNAL_SPECIAL) {
		walk->method = WALKER_MEMBER(special_method);
		return RUBY_READ_METHOD;
	}
	walk->texts = (struct ruby_names){ 0 };
	walk->definition = 0;
	if (kind != RUBY_INTERNAL_METHOD)
		return RUBY_ADD_FUNCTION;
	walk->definition = WALKER_MEMBER(method_definition);
	walk->class = walk->owner = WALKER_MEMBER(method_owner);
	owner = ruby_recall_text(walk, walk->owner);
	if (!owner)
		return RUBY_READ_CLASS;
	walk->texts.owner = owner->number;
	walk->texts.is_singleton = owner->is_singleton;
	return RUBY_ADD_FUNCTION;
}

/* Gives its flags, and moves on to its parent. */
DWPROF_INLINE __u64 ruby_read_environment(const struct dwprof_thread *thread,
					  struct ruby_walk *walk)
{
	WALKER_READ_STRUCT(walk->environment - (RUBY_ENVIRONMENT_WORDS - 1) * sizeof(__u64),
			   RUBY_ENVIRONMENT_WORDS * sizeof(__u64));
	walk->method = walk->words[0];
	walk->environment = walk->words[1] & ~RUBY_ENVIRONMENT_TAG;
	return walk->words[2];
}

/* A block belongs to the method whose environment is the last of its parents. */
DWPROF_INLINE int ruby_stage_after(__u64 flags)
{
	return flags && !(flags & RUBY_FRAME_IS_LOCAL) ? RUBY_LEAVE_BLOCK : RUBY_READ_METHOD;
}

/* A block that is written in C has a control frame too, but is no call. */
DWPROF_INLINE int ruby_read_frame(const struct dwprof_thread *thread, struct ruby_walk *walk)
{
	__u64 flags;

	WALKER_READ_STRUCT(walk->frame, WALKER_OFFSET(frame_size));
	walk->pc = WALKER_MEMBER(frame_pc);
	walk->iseq = WALKER_MEMBER(frame_iseq);
	walk->environment = WALKER_MEMBER(frame_environment);
	flags = ruby_read_environment(thread, walk);
	walk->is_entered = flags & RUBY_FRAME_IS_ENTERED;
	if ((flags & RUBY_FRAME_MASK) == RUBY_FRAME_C_METHOD) {
		walk->iseq = 0;
		return RUBY_READ_METHOD;
	}
	if (!walk->iseq || flags & RUBY_FRAME_IS_NATIVE ||
	    (flags & RUBY_FRAME_MASK) == RUBY_FRAME_DUMMY)
		return ruby_add_call(walk, 0, 0);
	return ruby_stage_after(flags);
}

DWPROF_INLINE int ruby_has_room(const struct ruby_walk *walk)
{
	return walk->call_count < RUBY_MAX_CALLS &&
	       walk->size <= RUBY_MAX_ENTRY_BYTES - RUBY_MAX_CALL_BYTES;
}

DWPROF_STEP(ruby_follow, struct ruby_walk, walk)
{
	const __u32 stage = walk->stage;

	if (stage == RUBY_LEAVE_BLOCK)
		walk->stage = ruby_stage_after(ruby_read_environment(thread, walk));
	else if (stage == RUBY_READ_METHOD)
		walk->stage = ruby_read_method(thread, walk);
	else if (stage == RUBY_READ_CLASS)
		walk->stage = ruby_read_class(thread, walk);
	else if (stage == RUBY_READ_VARIABLE)
		walk->stage = ruby_read_variable(thread, walk);
	else if (stage == RUBY_ADD_FUNCTION)
		walk->stage = ruby_add_function(thread, walk);
	else if (walk->frame < walk->head.frames_end && ruby_has_room(walk))
		walk->stage = ruby_read_frame(thread, walk);
	else
		return 1;
	return 0;
}

/* Returns the size of the result at the start of @walk, or 0 if the thread is not in Ruby. */
DWPROF_INLINE __u32 ruby_walk(const struct dwprof_thread *thread,
			      const struct walker_description *description,
			      const struct walker_start *start, struct ruby_walk *walk)
{
	walk->build = *(const struct ruby_description *)description->layout;
	walk->stack_start = start->stack_start;
	walk->stack_size = start->stack_end - start->stack_start;
	walk->vm = WALKER_WORD(description->code_address + walk->build.vm_distance);
	if (!walk->vm || !ruby_find_context(thread, walk, start->thread_pointer))
		return 0;
	/* A fibre's VM stack is next to its native stack. Up to 3.2 a thread's is within it. */
	if (start->gap)
		*start->gap = (struct walker_gap){ walk->vm_stack, walk->head.frames_end };
	if (start->wants_gap_alone)
		return 0;

	walk->names = WALKER_WORD(description->code_address + walk->build.names_distance);
	walk->frame = walk->head.first_frame;
	walk->size = walk->path_id = walk->shapes = 0;
	walk->call_count = walk->function_count = walk->text_count = 0;
	walk->stage = RUBY_READ_FRAME;
	__builtin_memset(walk->has_function, 0, sizeof(walk->has_function));
	__builtin_memset(walk->has_text, 0, sizeof(walk->has_text));
	DWPROF_REPEAT(thread, ruby_follow, walk, RUBY_MAX_FRAME_STEPS, RUBY_MAX_FRAME_STEPS);
	return sizeof(walk->head) + walk->size;
}
