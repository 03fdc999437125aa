/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Captures the Python calls of a thread, with their names and line tables. Nothing has to outlive
 * the sample, so a code object may be freed, and the process may exit, at any time.
 *
 * It takes three loops: over the interpreters' thread states for this thread's own, over their
 * frames, and over the code objects for their line tables, which get the room that is left.
 */
#pragma once

#include "bpf/walker_tools.h"
#include "runtimes/python/walker.h"

#define python_number PYTHON_LANGUAGE
#define python_has_gaps 0

#define PYTHON_MAX_SEARCH_STEPS 8192
#define PYTHON_MAX_FRAME_STEPS (3 * PYTHON_MAX_CALLS + 64)

/* A thread has a state in each interpreter that it is in. */
#define PYTHON_MAX_OWN_STATES 4

/* pthread_self() is the thread pointer on x86-64, and a control block below it on arm64. */
#define PYTHON_MAX_CONTROL_BLOCK 4096

/* The entries of one call, and one to end the list. */
#define PYTHON_MAX_CALL_BYTES (6 * sizeof(struct python_entry) + 2ULL * PYTHON_MAX_TEXT)

/* A line table has fewer bytes than this for each byte of the bytecode. */
#define PYTHON_TABLE_BYTES_PER_BYTE 4
#define PYTHON_SPARE_TABLE_BYTES 128

/* The low bits of a reference to a code object, from 3.14. */
#define PYTHON_REFERENCE_TAG 3ULL

#define PYTHON_CODE_SLOTS 512
#define PYTHON_FILE_SLOTS 128
#define PYTHON_STATE_SLOTS 256

struct python_seen_code {
	__u64 address, file, lines;
	__u32 first_position; /* before which a frame is still being set up */
	__u32 last_position;  /* of its calls in this sample */
};

struct python_walk {
	__u8 entries[PYTHON_MAX_ENTRY_BYTES];
	__u64 size; /* of the entries so far */
	struct python_description build;
	__u64 thread_pointer, stack_start, stack_size;

	/* The search for the thread's states. */
	__u64 next_interpreter, next_state, own_state;
	__u64 tops[PYTHON_MAX_OWN_STATES];
	__u32 top_count, next_top;
	__u32 has_one_interpreter;

	/* The frames from @frame up to @end_frame are still to be read. */
	__u32 is_done;
	__u64 frame, end_frame, c_frame, outer_c_frame;
	__u32 call_count, run_count;

	/* Of the frame that is being read. */
	__u64 code, position, globals;
	__u32 owner, copy;

	__u64 word, words[WALKER_STRUCT_WORDS];
	__u32 code_count;
	struct python_seen_code codes[PYTHON_MAX_CODES];

	/* Hash tables of guesses. They are never cleared, so each guess is checked. */
	__u16 code_by_address[PYTHON_CODE_SLOTS], code_by_file[PYTHON_FILE_SLOTS];
	__u64 state_by_thread[PYTHON_STATE_SLOTS];
};

_Static_assert(PYTHON_MAX_STRUCT <= WALKER_MAX_STRUCT, "a struct must fit in the words");

DWPROF_INLINE __u32 python_hash(__u64 address)
{
	return address * 0x9e3779b97f4a7c15ULL >> 40;
}

DWPROF_INLINE int python_has_c_frames(const struct python_walk *walk)
{
	return WALKER_OFFSET(c_frame_previous) != 0;
}

/* Leaves the state in the walk's words. */
DWPROF_SHARED(python_is_own_state, struct python_walk, walk, state)
{
	int has_own_id;

	WALKER_READ_STRUCT(state, walk->build.thread_size);
	has_own_id = walk->thread_pointer - WALKER_MEMBER(thread_id) < PYTHON_MAX_CONTROL_BLOCK;
	if (!python_has_c_frames(walk))
		return has_own_id && WALKER_MEMBER(thread_top);
	/* In those versions a sub-interpreter lends its first state to any thread. */
	return (has_own_id || !walk->has_one_interpreter) &&
	       WALKER_MEMBER(thread_top) - walk->stack_start < walk->stack_size;
}

DWPROF_INLINE void python_keep_state(struct python_walk *walk, __u64 state)
{
	walk->own_state = state;
	walk->tops[walk->top_count++ % PYTHON_MAX_OWN_STATES] = WALKER_MEMBER(thread_top);
}

DWPROF_STEP(python_search, struct python_walk, walk)
{
	__u64 state = walk->next_state, interpreter = walk->next_interpreter;

	if (!state && !interpreter)
		return 1;
	if (!state) {
		walk->next_state = WALKER_WORD(interpreter + WALKER_OFFSET(interpreter_threads));
		walk->next_interpreter = WALKER_WORD(interpreter + WALKER_OFFSET(interpreter_next));
		return 0;
	}
	if (python_is_own_state(thread, walk, state)) {
		python_keep_state(walk, state);
		if (walk->has_one_interpreter || walk->top_count == PYTHON_MAX_OWN_STATES)
			return 1;
	}
	walk->next_state = WALKER_MEMBER(thread_next);
	return 0;
}

/* A state that has been freed may still have this thread's id, but it is in no list. */
DWPROF_INLINE int python_try_guess(const struct dwprof_thread *thread, struct python_walk *walk,
				   __u64 state)
{
	__u64 link = walk->next_interpreter + WALKER_OFFSET(interpreter_threads);

	if (!state || !walk->has_one_interpreter || !python_is_own_state(thread, walk, state))
		return 0;
	if (WALKER_MEMBER(thread_previous))
		link = WALKER_MEMBER(thread_previous) + WALKER_OFFSET(thread_next);
	if (WALKER_WORD(link) != state)
		return 0;
	python_keep_state(walk, state);
	return 1;
}

DWPROF_INLINE void python_find_states(const struct dwprof_thread *thread, struct python_walk *walk,
				      __u64 runtime)
{
	__u64 *guess =
		&walk->state_by_thread[python_hash(walk->thread_pointer) % PYTHON_STATE_SLOTS];

	walk->top_count = walk->next_top = walk->next_state = walk->own_state = 0;
	walk->next_interpreter = WALKER_WORD(runtime + WALKER_OFFSET(runtime_interpreters));
	if (!walk->next_interpreter)
		return;
	walk->has_one_interpreter =
		!WALKER_WORD(walk->next_interpreter + WALKER_OFFSET(interpreter_next));
	if (!python_try_guess(thread, walk, *guess))
		DWPROF_REPEAT(thread, python_search, walk, PYTHON_MAX_SEARCH_STEPS,
			      PYTHON_MAX_SEARCH_STEPS);
	*guess = walk->own_state;
}

/* The caller has made sure of the room. Gives the place after the entry. */
DWPROF_INLINE void *python_add(struct python_walk *walk, struct python_entry entry)
{
	__u64 size = walk->size;

	DWPROF_OPAQUE(size);
	if (size > PYTHON_MAX_ENTRY_BYTES - sizeof(entry))
		return 0;
	*(struct python_entry *)(walk->entries + size) = entry;
	walk->size = size + sizeof(entry);
	return walk->entries + size + sizeof(entry);
}

DWPROF_INLINE void python_add_object(const struct dwprof_thread *thread, struct python_walk *walk,
				     struct python_entry entry, __u64 data_offset)
{
	void *to = python_add(walk, entry);
	__u64 size = entry.value;

	DWPROF_OPAQUE(size);
	if (!to || size > PYTHON_MAX_LINE_TABLE)
		return;
	dwprof_read(thread, entry.address + data_offset, to, size);
	walk->size += (size + 7) & ~7ULL;
}

DWPROF_INLINE void python_add_text(const struct dwprof_thread *thread, struct python_walk *walk,
				   __u8 kind, __u64 address)
{
	struct python_entry entry = { kind, 0, walk->code_count, 0, address };
	__u64 state, size;

	WALKER_READ_STRUCT(address, WALKER_OFFSET(text_ascii_data));
	state = WALKER_MEMBER(text_state) >> WALKER_OFFSET(text_kind_shift) % 32;
	entry.width = state & PYTHON_TEXT_IS_COMPACT ? state & PYTHON_TEXT_KIND : 0;
	size = WALKER_MEMBER(text_length) * entry.width;
	entry.value = size < PYTHON_MAX_TEXT ? size : PYTHON_MAX_TEXT;
	python_add_object(thread, walk, entry,
			  state & PYTHON_TEXT_IS_ASCII ? WALKER_OFFSET(text_ascii_data)
						       : WALKER_OFFSET(text_other_data));
}

/* Describes the code of the frame that is being read, as the next one. */
DWPROF_INLINE void python_add_code(const struct dwprof_thread *thread, struct python_walk *walk)
{
	const __u32 number = walk->code_count;
	struct python_seen_code *code = &walk->codes[number % PYTHON_MAX_CODES];
	__u16 *same_file;
	__u64 name;

	WALKER_READ_STRUCT(walk->code, walk->build.code_size);
	*code = (struct python_seen_code){
		.address = walk->code,
		.file = WALKER_MEMBER(code_file),
		.lines = WALKER_MEMBER(code_lines),
		.first_position = WALKER_MEMBER(code_first_traceable) * PYTHON_INSTRUCTION_SIZE,
	};
	name = WALKER_MEMBER(code_name);
	same_file = &walk->code_by_file[python_hash(code->file) % PYTHON_FILE_SLOTS];
	if (*same_file >= number || walk->codes[*same_file % PYTHON_MAX_CODES].file != code->file)
		*same_file = number;
	python_add(walk, (struct python_entry){ PYTHON_ENTRY_CODE, 0, *same_file,
						WALKER_MEMBER(code_first_line), walk->code });
	python_add_text(thread, walk, PYTHON_ENTRY_NAME, name);
	if (*same_file == number) {
		python_add_text(thread, walk, PYTHON_ENTRY_FILE, code->file);
		if (WALKER_OFFSET(frame_globals))
			python_add(walk, (struct python_entry){ PYTHON_ENTRY_GLOBALS, 0, number, 0,
								walk->globals });
	}
	walk->code_count++;
}

/* In bytes from the start of the bytecode. */
DWPROF_INLINE __s32 python_position(const struct dwprof_thread *thread, struct python_walk *walk)
{
	__u64 copies;

	if (walk->build.minor_version == 9)
		return walk->position;
	if (walk->build.minor_version == 10)
		return walk->position * PYTHON_INSTRUCTION_SIZE;
	if (!WALKER_OFFSET(frame_copy) || !walk->copy)
		return walk->position - walk->code - WALKER_OFFSET(code_bytecode);
	/* Their count comes first. */
	copies = WALKER_WORD(walk->code + WALKER_OFFSET(code_copies));
	return walk->position - WALKER_WORD(copies + (walk->copy + 1ULL) * sizeof(__u64));
}

DWPROF_INLINE void python_add_call(const struct dwprof_thread *thread, struct python_walk *walk,
				   __u64 frame)
{
	__u16 *number = &walk->code_by_address[python_hash(walk->code) % PYTHON_CODE_SLOTS];
	struct python_seen_code *code;
	__s32 position;

	if (*number >= walk->code_count ||
	    walk->codes[*number % PYTHON_MAX_CODES].address != walk->code) {
		*number = walk->code_count;
		python_add_code(thread, walk);
	}
	position = python_position(thread, walk);
	code = &walk->codes[*number % PYTHON_MAX_CODES];
	/* As in _PyFrame_IsIncomplete(). This also leaves out the interpreter's own helper code. */
	if (WALKER_OFFSET(frame_owner) && walk->owner != PYTHON_OWNER_GENERATOR &&
	    position < (__s32)code->first_position)
		return;
	if (position > (__s32)code->last_position)
		code->last_position = position;
	python_add(walk, (struct python_entry){ PYTHON_ENTRY_CALL, 0, *number, position, frame });
	walk->call_count++;
}

DWPROF_INLINE void python_add_mark(struct python_walk *walk, __u8 kind, __u64 address)
{
	python_add(walk, (struct python_entry){ .kind = kind, .address = address });
}

/* A loop that is being entered links its C frame before it has filled that in. */
DWPROF_INLINE int python_leave_broken_run(struct python_walk *walk)
{
	if (!walk->c_frame || walk->run_count)
		return 1;
	python_add_mark(walk, PYTHON_ENTRY_DISCARD, 0);
	walk->frame = walk->end_frame;
	return 0;
}

DWPROF_INLINE int python_read_frame(const struct dwprof_thread *thread, struct python_walk *walk)
{
	const __u64 frame = walk->frame;

	WALKER_READ_STRUCT(frame, walk->build.frame_size);
	walk->frame = WALKER_MEMBER(frame_previous);
	walk->code = WALKER_MEMBER(frame_code) & ~PYTHON_REFERENCE_TAG;
	walk->position = WALKER_MEMBER(frame_position);
	walk->globals = WALKER_MEMBER(frame_globals);
	walk->owner = (__u8)WALKER_MEMBER(frame_owner);
	walk->copy = WALKER_MEMBER(frame_copy);
	if (WALKER_OFFSET(frame_owner) && walk->owner >= PYTHON_OWNER_LOOP) {
		if (!walk->c_frame)
			python_add_mark(walk, PYTHON_ENTRY_RUN, frame);
		return 0;
	}
	if (!walk->code)
		return python_leave_broken_run(walk);
	python_add_call(thread, walk, frame);
	return 0;
}

/* A C frame's calls end where those of the one outside it begin. The outermost has none. */
DWPROF_INLINE void python_enter_c_frame(const struct dwprof_thread *thread,
					struct python_walk *walk, __u64 c_frame)
{
	WALKER_READ_STRUCT(c_frame, WALKER_OFFSET(c_frame_previous) + sizeof(__u64));
	walk->outer_c_frame = WALKER_MEMBER(c_frame_previous);
	walk->c_frame = walk->frame = walk->end_frame = 0;
	if (!walk->outer_c_frame)
		return;
	walk->c_frame = c_frame;
	walk->frame = WALKER_MEMBER(c_frame_frame);
	walk->end_frame = WALKER_WORD(walk->outer_c_frame + WALKER_OFFSET(c_frame_frame));
}

/* Goes on to the next C frame, or else to the next state. */
DWPROF_INLINE int python_find_more_frames(const struct dwprof_thread *thread,
					  struct python_walk *walk)
{
	__u64 next = walk->outer_c_frame;

	if (walk->c_frame) {
		python_add_mark(walk, PYTHON_ENTRY_RUN, walk->c_frame);
		walk->run_count++;
	} else if (walk->next_top < walk->top_count) {
		next = walk->tops[walk->next_top++ % PYTHON_MAX_OWN_STATES];
	} else {
		walk->is_done = 1;
		return 1;
	}
	if (python_has_c_frames(walk))
		python_enter_c_frame(thread, walk, next);
	else
		walk->frame = next;
	return 0;
}

DWPROF_STEP(python_follow, struct python_walk, walk)
{
	if (walk->size > PYTHON_MAX_ENTRY_BYTES - PYTHON_MAX_CALL_BYTES)
		return 1;
	if (walk->frame == walk->end_frame)
		return python_find_more_frames(thread, walk);
	if (walk->call_count >= PYTHON_MAX_CALLS || walk->code_count >= PYTHON_MAX_CODES)
		return 1;
	return python_read_frame(thread, walk);
}

/* A table is read from its start, so what lies beyond the last call is left out. */
DWPROF_STEP(python_add_lines, struct python_walk, walk)
{
	const struct python_seen_code *code = &walk->codes[index % PYTHON_MAX_CODES];
	struct python_entry entry = { PYTHON_ENTRY_LINES, .code = index, .address = code->lines };
	__u64 most =
		code->last_position * (__u64)PYTHON_TABLE_BYTES_PER_BYTE + PYTHON_SPARE_TABLE_BYTES;
	__u64 size, room = PYTHON_MAX_ENTRY_BYTES - walk->size;

	if (room <= sizeof(entry))
		return 1;
	room -= sizeof(entry);
	most = most < room ? most : room;
	most = most < PYTHON_MAX_LINE_TABLE ? most : PYTHON_MAX_LINE_TABLE;
	WALKER_READ_STRUCT(code->lines, WALKER_OFFSET(bytes_data));
	size = WALKER_MEMBER(bytes_size);
	/* An empty table that could be read still has a count of references. */
	entry.width = size || walk->words[0];
	entry.value = size < most ? size : most;
	if (size > most)
		entry.kind = PYTHON_ENTRY_FIRST_LINES;
	python_add_object(thread, walk, entry, WALKER_OFFSET(bytes_data));
	return 0;
}

/* Returns the size of the entries at the start of @walk, or 0 if the thread is not in Python. */
DWPROF_INLINE __u32 python_walk(const struct dwprof_thread *thread,
				const struct walker_description *description,
				const struct walker_start *start, struct python_walk *walk)
{
	__u64 runtime;

	walk->build = *(const struct python_description *)description->layout;
	walk->thread_pointer = start->thread_pointer;
	walk->stack_start = start->stack_start;
	walk->stack_size = start->stack_end - start->stack_start;
	runtime = description->code_address + walk->build.runtime_distance;
	if (walk->build.is_runtime_indirect)
		runtime = WALKER_WORD(runtime);
	python_find_states(thread, walk, runtime);
	if (!walk->top_count)
		return 0;

	walk->size = walk->frame = walk->end_frame = walk->c_frame = 0;
	walk->call_count = walk->run_count = walk->code_count = walk->is_done = 0;
	DWPROF_REPEAT(thread, python_follow, walk, PYTHON_MAX_FRAME_STEPS, PYTHON_MAX_FRAME_STEPS);
	if (!walk->is_done)
		python_add_mark(walk, PYTHON_ENTRY_CUT, walk->c_frame);
	DWPROF_REPEAT(thread, python_add_lines, walk, walk->code_count, PYTHON_MAX_CODES);
	return walk->size;
}
