/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Captures the PHP calls of a thread, with their names and lines. A request's code is freed at its
 * end, and the next request gets the same addresses, so nothing of it is left to be read later.
 *
 * It takes two loops: over the frames, and over the texts that those name, which get the room that
 * is left. In a thread-safe build, another loop first finds the thread's globals.
 */
#pragma once

#include "bpf/walker_tools.h"
#include "runtimes/php/walker.h"

#define php_number PHP_LANGUAGE
#define php_has_gaps 0

#define PHP_MAX_ENTRIES 5120
#define PHP_MAX_TEXTS 4096
#define PHP_MAX_FRAME_STEPS (2 * PHP_MAX_CALLS)

/* The most that one step adds, and two to end the list. */
#define PHP_MAX_STEP_ENTRIES 12

#define PHP_TEXT_SLOTS 1024

/* pthread_self() is the thread pointer on x86-64, and a control block below it on arm64. */
#define PHP_MAX_CONTROL_BLOCK 4096
#define PHP_MAX_RESOURCES 1024

/* The registers that the build may name are below this. */
#define PHP_REGISTER_LIMIT 32

struct php_walk {
	union {
		struct php_entry entries[PHP_MAX_ENTRIES];
		struct php_call_entry calls[PHP_MAX_ENTRIES];
		__u8 bytes[PHP_MAX_RESULT_BYTES + PHP_MAX_TEXT];
	};
	__u64 entry_count, size;
	struct php_description build;
	__u64 code_address, thread_pointer, tls_block, globals;

	__u64 next_frame;
	__u64 live_op;		 /* the interpreter's register, until a frame has been read */
	__u64 running_generator; /* of the last frame, or 0 */
	__u64 next_delegator, outermost_delegator;
	__u32 call_count, is_done;
	__u32 is_in_c; /* the next frame has called no PHP code directly */

	/* What is being read. The function stays, since a recursion has it again. */
	struct php_frame frame;
	struct php_op op;
	__u64 function_address;
	union {
		struct php_function function;
		__u64 function_words[PHP_MAX_FUNCTION_SIZE / sizeof(__u64) + 1];
	};
	struct php_call_entry call;
	struct php_string string;
	struct php_thread_entry thread_entry;
	__u64 word;

	__u32 text_count;
	__u16 entry_by_text[PHP_MAX_TEXTS];
	/* A hash table of guesses. It is never cleared, so each guess is checked. */
	__u16 text_by_address[PHP_TEXT_SLOTS];
};

/* As WALKER_MEMBER(), of the walk's function. */
#define PHP_FUNCTION_MEMBER(member) \
	walker_word_at(walk->function_words, WALKER_OFFSET(member) % PHP_MAX_FUNCTION_SIZE)

/* No symbol says which thread-local word points to the thread's entry, but that has its id. */
DWPROF_STEP(php_search, struct php_walk, walk)
{
	__u64 entry;

	entry = WALKER_WORD(walk->tls_block + index * sizeof(__u64));
	if (!entry)
		return 0;
	WALKER_READ(entry, thread_entry);
	if (walk->thread_pointer - walk->thread_entry.thread_id >= PHP_MAX_CONTROL_BLOCK ||
	    walk->thread_entry.resource_count - 1 >= PHP_MAX_RESOURCES)
		return 0;
	walk->globals = entry;
	return 1;
}

/* Leaves 0 for a thread that has never run PHP. */
DWPROF_INLINE void php_find_globals(const struct dwprof_thread *thread, struct php_walk *walk)
{
	__u64 symbol = walk->code_address + walk->build.globals_distance;

	if (walk->build.is_globals_indirect)
		symbol = WALKER_WORD(symbol);
	walk->globals = symbol;
	if (!walk->build.tls_word_count)
		return;
	walk->globals = 0;
	walk->tls_block = walk->thread_pointer + walk->build.tls_offset;
	if (walk->build.tls_distance)
		walk->tls_block += WALKER_WORD(walk->code_address + walk->build.tls_distance);
	DWPROF_REPEAT(thread, php_search, walk, walk->build.tls_word_count, PHP_MAX_TLS_WORDS);
	if (walk->globals)
		walk->globals += WALKER_WORD(symbol);
}

/* The bound is for the verifier: php_follow() makes sure of the room. */
DWPROF_INLINE __u64 php_entry_index(__u64 index)
{
	DWPROF_OPAQUE(index);
	return index < PHP_MAX_ENTRIES ? index : PHP_MAX_ENTRIES - 1;
}

DWPROF_INLINE void php_add(struct php_walk *walk, __u8 kind, __u64 address)
{
	walk->entries[php_entry_index(walk->entry_count++)] =
		(struct php_entry){ .kind = kind, .address = address };
}

DWPROF_INLINE struct php_entry *php_text_entry(struct php_walk *walk, __u32 number)
{
	return &walk->entries[php_entry_index(walk->entry_by_text[number % PHP_MAX_TEXTS])];
}

/* Gives its number. */
DWPROF_SHARED(php_add_text, struct php_walk, walk, kind, address)
{
	__u16 *guess =
		&walk->text_by_address[(address * 0x9e3779b97f4a7c15ULL >> 40) % PHP_TEXT_SLOTS];

	if (!address)
		return 0;
	if (*guess - 1U < walk->text_count && php_text_entry(walk, *guess)->address == address)
		return *guess;
	*guess = ++walk->text_count;
	walk->entry_by_text[walk->text_count % PHP_MAX_TEXTS] = walk->entry_count;
	php_add(walk, kind, address);
	return *guess;
}

/* Reads a function into the walk, and describes it in the walk's call. */
DWPROF_INLINE void php_read_function(const struct dwprof_thread *thread, struct php_walk *walk,
				     __u64 address)
{
	if (address == walk->function_address)
		return;
	walk->function_address = address;
	walk->call = (struct php_call_entry){ .kind = PHP_ENTRY_CALL };
	dwprof_read(thread, address, walk->function_words,
		    WALKER_OFFSET(function_size) % PHP_MAX_FUNCTION_SIZE);
	/* An internal function is smaller, and may be at the end of its mapping. */
	if (!walk->function.type)
		WALKER_READ(address, function);
	if (walk->function.type != PHP_FUNCTION_INTERNAL &&
	    walk->function.type != PHP_FUNCTION_USER && walk->function.type != PHP_FUNCTION_EVAL)
		return;
	walk->call.name = php_add_text(thread, walk, PHP_ENTRY_TEXT, walk->function.name);
	if (walk->function.name && walk->function.scope) {
		const __u64 name = WALKER_WORD(walk->function.scope + WALKER_OFFSET(class_name));

		walk->call.class_name =
			php_add_text(thread, walk, name ? PHP_ENTRY_TEXT : PHP_ENTRY_UNREAD_CLASS,
				     name ?: walk->function.scope);
	}
	if (walk->function.type == PHP_FUNCTION_INTERNAL) {
		walk->call.flags = PHP_CALL_IS_INTERNAL;
		return;
	}
	walk->call.flags = walk->function.type == PHP_FUNCTION_EVAL ? PHP_CALL_IS_EVAL : 0;
	walk->call.file =
		php_add_text(thread, walk, PHP_ENTRY_TEXT, PHP_FUNCTION_MEMBER(function_file));
	walk->call.first_line = PHP_FUNCTION_MEMBER(function_first_line);
}

DWPROF_INLINE void php_add_call(struct php_walk *walk, __u8 flags, __u32 line)
{
	struct php_call_entry *call = &walk->calls[php_entry_index(walk->entry_count++)];

	*call = walk->call;
	call->flags |= flags;
	call->line = line;
	walk->call_count++;
}

DWPROF_INLINE int php_function_has_op(const struct php_walk *walk, __u64 op)
{
	const __u64 offset = op - PHP_FUNCTION_MEMBER(function_ops);

	return offset % sizeof(struct php_op) == 0 &&
	       offset / sizeof(struct php_op) < (__u32)PHP_FUNCTION_MEMBER(function_op_count);
}

/*
 * The frame's instruction, or 0. The interpreter saves its register only before what may throw, and
 * the JIT may leave a new frame with what an older one had there.
 */
DWPROF_INLINE __u64 php_find_op(const struct dwprof_thread *thread, struct php_walk *walk)
{
	__u64 op = walk->frame.op;

	if (php_function_has_op(walk, walk->live_op))
		return walk->live_op;
	if (op == walk->globals + WALKER_OFFSET(globals_exception_op))
		op = WALKER_WORD(walk->globals + WALKER_OFFSET(globals_throwing_op));
	return php_function_has_op(walk, op) ? op : 0;
}

/* If the instruction calls a frameless function, adds a call of that. */
DWPROF_INLINE void php_add_frameless_call(const struct dwprof_thread *thread, struct php_walk *walk)
{
	const __u8 number = walk->op.opcode - PHP_FIRST_FRAMELESS_OPCODE;
	__u64 function;

	if (!walk->is_in_c || !walk->build.frameless_distance ||
	    number >= PHP_FRAMELESS_OPCODE_COUNT)
		return;
	function = WALKER_WORD(walk->code_address + walk->build.frameless_distance);
	function = WALKER_WORD(function + walk->op.extended_value * sizeof(__u64));
	function = WALKER_WORD(function + __builtin_offsetof(struct php_function, name));
	function = php_add_text(thread, walk, PHP_ENTRY_TEXT, function);
	if (function)
		walk->calls[php_entry_index(walk->entry_count++)] = (struct php_call_entry){
			.kind = PHP_ENTRY_CALL,
			.flags = PHP_CALL_IS_INTERNAL | PHP_CALL_IS_FRAMELESS,
			.name = function,
		};
}

DWPROF_INLINE void php_add_user_call(const struct dwprof_thread *thread, struct php_walk *walk)
{
	const __u64 op = php_find_op(thread, walk);
	__u8 flags = walk->frame.previous ? 0 : PHP_CALL_IS_OUTERMOST;

	WALKER_READ(op, op);
	if (op && op == walk->live_op &&
	    (__u32)WALKER_WORD(walk->globals + WALKER_OFFSET(globals_trace)))
		flags |= PHP_CALL_HAS_TRACED_LINE;
	php_add_frameless_call(thread, walk);
	php_add_call(walk, flags, walk->op.line);
	if (op && !walk->op.handler)
		php_add(walk, PHP_ENTRY_UNREAD_OP, op);
}

/*
 * Adds the call of the walk's frame. A function that has just been freed has no valid type, and one
 * that cannot be read is zeros, perhaps but for its start.
 */
DWPROF_INLINE void php_add_frame(const struct dwprof_thread *thread, struct php_walk *walk)
{
	const struct php_frame *frame = &walk->frame;
	int is_unread;

	php_read_function(thread, walk, frame->function);
	is_unread =
		walk->function.type == PHP_FUNCTION_USER ||
		!(walk->function.type | walk->function.name | PHP_FUNCTION_MEMBER(function_file));
	if (walk->call.file) {
		if (!(walk->function.flags & PHP_FUNCTION_IS_TRAMPOLINE))
			php_add_user_call(thread, walk);
	} else if (walk->call.name && !is_unread) {
		php_add_call(walk, 0, 0);
	} else if (walk->call_count && !(frame->op | frame->object | frame->flags)) {
		/* A fiber's first frame is empty but for a function without a name. */
		php_add(walk, PHP_ENTRY_FIBER, 0);
	} else if (is_unread) {
		php_add_call(walk, 0, 0);
		php_add(walk, PHP_ENTRY_UNREAD_FUNCTION, frame->function);
		php_add(walk, PHP_ENTRY_UNREAD_OP, frame->op);
	}
}

/*
 * The generators that wait in `yield from` are not linked among the frames. A placeholder within
 * the outermost stands for them, and each has the one that it waits for as its parent. Gives the
 * frame of the next, or 0 after the last.
 */
DWPROF_INLINE __u64 php_next_delegator(const struct dwprof_thread *thread, struct php_walk *walk)
{
	const __u64 generator = walk->next_delegator;

	walk->next_delegator = 0;
	if (generator != walk->running_generator)
		walk->next_delegator = WALKER_WORD(generator + WALKER_OFFSET(generator_parent));
	if (walk->next_delegator)
		return WALKER_WORD(generator + WALKER_OFFSET(generator_frame));
	php_add(walk, PHP_ENTRY_DELEGATION, walk->outermost_delegator);
	walk->is_in_c = 1;
	return 0;
}

/* Notes how the frame at @address, which has been read, is linked to the next. */
DWPROF_INLINE void php_leave_frame(struct php_walk *walk, __u64 address)
{
	const struct php_frame *frame = &walk->frame;

	walk->next_frame = frame->previous;
	walk->live_op = 0;
	if (!frame->function) {
		if (frame->object + WALKER_OFFSET(generator_placeholder) == address) {
			walk->next_delegator = walk->outermost_delegator = frame->object;
			walk->is_in_c = 0;
		}
		return;
	}
	walk->is_in_c = frame->flags & PHP_FRAME_IS_TOP;
	walk->running_generator = frame->flags & PHP_FRAME_IS_GENERATOR ? frame->result : 0;
	if (frame->flags & PHP_FRAME_IS_TOP)
		php_add(walk, PHP_ENTRY_RUN, address);
	if (walk->running_generator)
		php_add(walk, PHP_ENTRY_GENERATOR, walk->running_generator);
}

DWPROF_STEP(php_follow, struct php_walk, walk)
{
	const int is_delegating = walk->next_delegator != 0;
	__u64 address = walk->next_frame;

	walk->is_done = !address && !is_delegating;
	if (walk->is_done || walk->call_count >= PHP_MAX_CALLS ||
	    walk->entry_count > PHP_MAX_ENTRIES - PHP_MAX_STEP_ENTRIES ||
	    walk->text_count >= PHP_MAX_TEXTS - PHP_MAX_STEP_ENTRIES)
		return 1;
	if (is_delegating && !(address = php_next_delegator(thread, walk)))
		return 0;
	WALKER_READ(address, frame);
	if (walk->frame.function)
		php_add_frame(thread, walk);
	if (!is_delegating)
		php_leave_frame(walk, address);
	return 0;
}

/* A text that gets no room still has its hash, by which user space can tell that it has stayed. */
DWPROF_STEP(php_copy_text, struct php_walk, walk)
{
	struct php_entry *text = php_text_entry(walk, index + 1);
	__u64 size, start = walk->size;

	if (text->kind != PHP_ENTRY_TEXT)
		return 0;
	WALKER_READ(text->address, string);
	if ((walk->string.flags & PHP_STRING_TYPE_MASK) != PHP_STRING_TYPE)
		return 0;
	text->hash = walk->string.hash;
	text->flags = walk->string.flags & PHP_STRING_IS_PERMANENT ? PHP_TEXT_IS_PERMANENT : 0;
	size = walk->string.length < PHP_MAX_TEXT ? walk->string.length : PHP_MAX_TEXT;
	DWPROF_OPAQUE(size);
	DWPROF_OPAQUE(start);
	if (size > PHP_MAX_TEXT || start > PHP_MAX_RESULT_BYTES ||
	    start + size > PHP_MAX_RESULT_BYTES)
		return 0;
	dwprof_read(thread, text->address + sizeof(walk->string), walk->bytes + start, size);
	text->flags |= PHP_TEXT_IS_COPIED;
	text->size = size;
	walk->size = start + ((size + 7) & ~7ULL);
	return 0;
}

/* Returns the size of the result at the start of @walk, or 0 if the thread is not in PHP code. */
DWPROF_INLINE __u32 php_walk(const struct dwprof_thread *thread,
			     const struct walker_description *description,
			     const struct walker_start *start, struct php_walk *walk)
{
	walk->build = *(const struct php_description *)description->layout;
	walk->code_address = description->code_address;
	walk->thread_pointer = start->thread_pointer;
	walk->live_op = 0;
	if (walk->build.op_register)
		walk->live_op = start->registers[walk->build.op_register % PHP_REGISTER_LIMIT];
	php_find_globals(thread, walk);
	if (!walk->globals ||
	    !(walk->next_frame = WALKER_WORD(walk->globals + WALKER_OFFSET(globals_frame))))
		return 0;

	walk->entry_count = walk->call_count = walk->text_count = walk->is_done = 0;
	walk->function_address = walk->next_delegator = walk->running_generator = 0;
	walk->is_in_c = 1;
	DWPROF_REPEAT(thread, php_follow, walk, PHP_MAX_FRAME_STEPS, PHP_MAX_FRAME_STEPS);
	if (!walk->is_done)
		php_add(walk, PHP_ENTRY_CUT, walk->next_delegator);
	php_add(walk, PHP_ENTRY_END, 0);
	walk->size = walk->entry_count * sizeof(struct php_entry);
	DWPROF_REPEAT(thread, php_copy_text, walk, walk->text_count, PHP_MAX_TEXTS);
	return walk->size;
}
