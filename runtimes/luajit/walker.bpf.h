/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Captures the Lua calls of a thread, with their names, so that nothing has to outlive the sample.
 *
 * The native stack is searched for C frames. One is live if the Lua thread that it names points
 * back at it. That thread's frames are then followed down from the top, and count only if every
 * link holds. All this is one loop of small steps, which the verifier has to check only once.
 */
#pragma once

#include "bpf/walker_tools.h"
#include "runtimes/luajit/walker.h"

#define luajit_number LUAJIT_LANGUAGE
#define luajit_has_gaps 0

/* The interpreter's registers by DWARF number, from vm_x64.dasc and vm_arm64.dasc. */
#if defined(__TARGET_ARCH_arm64) || defined(__aarch64__)
typedef struct luajit_arm64_c_frame luajit_c_frame;
enum {
	LUAJIT_SP = 31,
	LUAJIT_IP = 32,
	LUAJIT_BASE = 19,
	LUAJIT_PC = 21,
	LUAJIT_KEPT_BASE = 19
};
#define LUAJIT_SAVED_WORDS 24
#else
typedef struct luajit_x86_64_c_frame luajit_c_frame;
enum {
	LUAJIT_SP = 7,
	LUAJIT_IP = 16,
	LUAJIT_BASE = 1,
	LUAJIT_PC = 3,
	LUAJIT_KEPT_BASE = 6
};
#define LUAJIT_SAVED_WORDS 7
#endif

#define LUAJIT_MAX_SEARCH (256 << 10)
#define LUAJIT_WINDOW 512
#define LUAJIT_SPARE_STACK (8 * LUAJIT_SLOT_SIZE) /* past its end, for metamethods */
#define LUAJIT_MAX_STEPS (LUAJIT_MAX_SEARCH / LUAJIT_C_FRAME_ALIGNMENT + 4096)

/* The VM's state in a C function. Those below it are the collector's and the compiler's. */
#define LUAJIT_STATE_C (-2)

enum luajit_step {
	LUAJIT_SEARCH,
	LUAJIT_LIST_C_FRAMES,
	LUAJIT_CHOOSE_TOP,
	LUAJIT_READ_FRAME,
	LUAJIT_FOLLOW_LINK,
	LUAJIT_DONE,
};

/* Where the base of the top frame may be, in the order of trying. */
enum luajit_top {
	LUAJIT_TOP_OF_TRACE,
	LUAJIT_TOP_IN_REGISTER,
	LUAJIT_TOP_IN_TRANSIT, /* in a call or a return, where only a register has the link */
	LUAJIT_TOP_JUST_STORED,
	LUAJIT_TOP_KEPT,  /* for a quick helper, the base is left in a callee-saved register... */
	LUAJIT_TOP_SAVED, /* ...which the helper may have pushed */
	LUAJIT_TOP_STORED = LUAJIT_TOP_SAVED + LUAJIT_SAVED_WORDS,
	LUAJIT_TOP_NONE,
};

/* What a frame has to be for the walk to go on. */
enum luajit_demand {
	LUAJIT_ANY_FUNCTION,
	LUAJIT_NO_LUA,
	LUAJIT_OWNER_OF_PC,
	LUAJIT_OWNER_OF_PC_IF_LUA,
};

struct luajit_walk {
	struct luajit_capture capture;
	__u8 entries[LUAJIT_MAX_ENTRY_BYTES + sizeof(struct luajit_entry) + LUAJIT_MAX_PATH];
	__u64 size; /* of the entries so far */
	__u64 step;

	__u64 code_address, code_size;
	struct luajit_offsets offsets;
	__u64 sp, ip, base_register, pc_register, kept_register;

	/* The search of the native stack. */
	__u64 cursor, end, window_address;
	__u8 window[LUAJIT_WINDOW + sizeof(luajit_c_frame)];

	/* The Lua thread that has been found. */
	struct luajit_thread thread;
	__u64 thread_address, c_frame_address, next_c_frame, stored_pc, size_before_calls;
	__u64 trace_base; /* of the innermost thread, or 0 */
	__u32 top;
	__u8 is_innermost;

	/* Its frame that is being read. */
	__u8 demand, is_repeat;
	__u64 base, pc, chunk_name;
	luajit_c_frame c_frame;
	struct luajit_frame frame;
	struct luajit_function function;
	struct luajit_prototype prototype;
	struct luajit_string name;
	__u64 word; /* follows @name, for its first character */
};

/* An entry that reaches past the bound is the last. */
DWPROF_INLINE struct luajit_entry *luajit_add(struct luajit_walk *walk, __u16 kind, __u32 number,
					      __u64 position)
{
	__u64 size = walk->size;
	struct luajit_entry *entry;

	DWPROF_OPAQUE(size);
	if (size > LUAJIT_MAX_ENTRY_BYTES)
		return 0;
	entry = (struct luajit_entry *)(walk->entries + size);
	*entry = (struct luajit_entry){ kind, 0, number, position };
	walk->size = size + sizeof(*entry);
	return entry;
}

DWPROF_INLINE enum luajit_step luajit_search(const struct dwprof_thread *thread,
					     struct luajit_walk *walk)
{
	__u64 address = walk->cursor, start = address & -(__u64)LUAJIT_WINDOW;
	const luajit_c_frame *frame =
		(void *)(walk->window + (address & (LUAJIT_WINDOW - LUAJIT_C_FRAME_ALIGNMENT)));

	if (address >= walk->end)
		return LUAJIT_DONE;
	walk->cursor += LUAJIT_C_FRAME_ALIGNMENT;
	if (start != walk->window_address) {
		/* In two reads, since the next page may be absent. */
		walk->window_address = start;
		dwprof_read(thread, start, walk->window, LUAJIT_WINDOW);
		dwprof_read(thread, start + LUAJIT_WINDOW, walk->window + LUAJIT_WINDOW,
			    sizeof(*frame));
	}
	if (!LUAJIT_MAY_BE_C_FRAME(frame, address))
		return LUAJIT_SEARCH;
	WALKER_READ(frame->thread, thread);
	if (walk->thread.type != LUAJIT_THREAD ||
	    (walk->thread.c_frame & ~LUAJIT_C_FRAME_FLAGS) != address)
		return LUAJIT_SEARCH;
	walk->thread_address = frame->thread;
	walk->c_frame_address = walk->next_c_frame = address;
	walk->stored_pc = frame->pc;
	walk->is_innermost = !walk->size;
	if (walk->is_innermost)
		walk->capture.global = walk->thread.global;
	luajit_add(walk, LUAJIT_ENTRY_THREAD, 0, 0);
	return LUAJIT_LIST_C_FRAMES;
}

DWPROF_INLINE enum luajit_step luajit_list_c_frame(const struct dwprof_thread *thread,
						   struct luajit_walk *walk)
{
	__u64 address = walk->next_c_frame;

	WALKER_READ(address, c_frame);
	luajit_add(walk, LUAJIT_ENTRY_C_FRAME + ((__u32)walk->c_frame.result_count >> 31), 0,
		   address);
	walk->next_c_frame = walk->c_frame.previous & ~LUAJIT_C_FRAME_FLAGS;
	if (walk->next_c_frame > address)
		return LUAJIT_LIST_C_FRAMES;
	walk->size_before_calls = walk->size;
	walk->top = LUAJIT_TOP_OF_TRACE;
	return LUAJIT_CHOOSE_TOP;
}

DWPROF_INLINE __u64 luajit_base_of_trace(const struct dwprof_thread *thread,
					 struct luajit_walk *walk)
{
	const struct luajit_offsets *offsets = &walk->offsets;
	__u64 base = 0;

	if (WALKER_WORD(walk->thread.global + offsets->current_thread) == walk->thread_address)
		base = WALKER_WORD(walk->thread.global + offsets->trace_base);
	if (walk->is_innermost)
		walk->trace_base = base;
	if (base)
		walk->top = LUAJIT_TOP_NONE;
	else if (!walk->is_innermost)
		walk->top = LUAJIT_TOP_STORED;
	else if (walk->ip - walk->code_address >= walk->code_size ||
		 walk->c_frame_address - walk->sp > LUAJIT_C_FRAME_ALIGNMENT)
		walk->top = LUAJIT_TOP_JUST_STORED;
	return base;
}

/* The thread's own note of its base is stale unless the interpreter has stored it for this call. */
DWPROF_INLINE __u64 luajit_base_if_just_stored(const struct dwprof_thread *thread,
					       struct luajit_walk *walk)
{
	__s32 state = WALKER_WORD(walk->thread.global + walk->offsets.vm_state);

	if (walk->kept_register == walk->thread_address || state < LUAJIT_STATE_C)
		return walk->thread.base;
	/* That state lingers after a built-in has called Lua. */
	walk->demand = LUAJIT_NO_LUA;
	return state == LUAJIT_STATE_C ? walk->thread.base : 0;
}

DWPROF_INLINE enum luajit_step luajit_choose_top(const struct dwprof_thread *thread,
						 struct luajit_walk *walk)
{
	__u32 top = walk->top++;

	walk->size = walk->size_before_calls;
	walk->chunk_name = walk->is_repeat = 0;
	walk->demand = LUAJIT_ANY_FUNCTION;
	walk->pc = walk->pc_register;
	if (top == LUAJIT_TOP_OF_TRACE) {
		walk->pc = 0;
		walk->base = luajit_base_of_trace(thread, walk);
	} else if (top == LUAJIT_TOP_IN_REGISTER) {
		walk->demand = LUAJIT_OWNER_OF_PC_IF_LUA;
		walk->base = walk->base_register;
	} else if (top == LUAJIT_TOP_IN_TRANSIT) {
		walk->base = walk->base_register;
		WALKER_READ(walk->base - sizeof(walk->frame), frame);
		walk->frame.link = walk->pc_register;
		return LUAJIT_FOLLOW_LINK;
	} else if (top == LUAJIT_TOP_JUST_STORED) {
		walk->pc = walk->stored_pc;
		walk->base = luajit_base_if_just_stored(thread, walk);
	} else if (top == LUAJIT_TOP_KEPT) {
		walk->base = walk->kept_register;
	} else if (top < LUAJIT_TOP_STORED) {
		__u64 address =
			walk->c_frame_address - (top - LUAJIT_TOP_SAVED + 2) * sizeof(__u64);

		walk->base = address < walk->sp ? 0 : WALKER_WORD(address);
	} else if (top == LUAJIT_TOP_STORED) {
		walk->pc = walk->stored_pc;
		walk->base = walk->thread.base;
	} else {
		return LUAJIT_SEARCH;
	}
	return LUAJIT_READ_FRAME;
}

/* The first two slots of a stack belong to no frame. */
DWPROF_INLINE __u64 luajit_bottom(const struct luajit_walk *walk)
{
	return walk->thread.stack + 2 * LUAJIT_SLOT_SIZE;
}

/* @index is that of the instruction after the current one. */
DWPROF_INLINE __u32 luajit_line(const struct dwprof_thread *thread, struct luajit_walk *walk,
				__u64 index)
{
	const struct luajit_prototype *prototype = &walk->prototype;
	__u32 size = luajit_line_size(prototype->line_count);

	if (index > prototype->instruction_count || !prototype->lines)
		return 0;
	if (index < 2)
		return prototype->first_line;
	WALKER_READ(prototype->lines + (index - 2) * size, word);
	return prototype->first_line + (walk->word & ((1ULL << 8 * size) - 1));
}

DWPROF_INLINE int luajit_add_name(const struct dwprof_thread *thread, struct luajit_walk *walk,
				  struct luajit_entry *entry)
{
	__u64 size, most = LUAJIT_MAX_SOURCE;

	walk->chunk_name = walk->prototype.chunk_name;
	dwprof_read(thread, walk->chunk_name, &walk->name, sizeof(walk->name) + 1);
	if (walk->name.type != LUAJIT_STRING)
		return 0;
	if ((char)walk->word == '@' || (char)walk->word == '=')
		most = LUAJIT_MAX_PATH;
	size = walk->name.length + 1ULL;
	size = size < most ? size : most;
	DWPROF_OPAQUE(size);
	if (size > LUAJIT_MAX_PATH)
		return 0;
	entry->name_size = size;
	walk->size += (size + 7) & ~7ULL;
	dwprof_read(thread, walk->chunk_name + sizeof(walk->name), entry + 1, size);
	return 1;
}

DWPROF_INLINE int luajit_add_lua_call(const struct dwprof_thread *thread, struct luajit_walk *walk)
{
	__u64 address = walk->function.bytecode - sizeof(walk->prototype);
	__u64 index = (walk->pc - walk->function.bytecode) / sizeof(__u32);
	struct luajit_entry *entry;

	WALKER_READ(address, prototype);
	if (walk->prototype.type != LUAJIT_PROTOTYPE || walk->demand == LUAJIT_NO_LUA ||
	    (walk->demand != LUAJIT_ANY_FUNCTION && index > walk->prototype.instruction_count))
		return 0;
	if (walk->base == walk->trace_base)
		walk->capture.trace_prototype = address;
	entry = luajit_add(walk, LUAJIT_ENTRY_LUA, walk->prototype.first_line,
			   luajit_line(thread, walk, index));
	return !entry || walk->prototype.chunk_name == walk->chunk_name ||
	       luajit_add_name(thread, walk, entry);
}

DWPROF_INLINE enum luajit_step luajit_read_frame(const struct dwprof_thread *thread,
						 struct luajit_walk *walk)
{
	__u64 type;

	if (walk->base <= luajit_bottom(walk) ||
	    walk->base > walk->thread.stack_end + LUAJIT_SPARE_STACK)
		return LUAJIT_CHOOSE_TOP;
	WALKER_READ(walk->base - sizeof(walk->frame), frame);
	type = ~walk->frame.function >> LUAJIT_ADDRESS_BITS;
	/* While it reports an error, a thread may stand in for a function. */
	if (type == LUAJIT_THREAD || walk->is_repeat)
		return LUAJIT_FOLLOW_LINK;
	if (type != LUAJIT_FUNCTION)
		return LUAJIT_CHOOSE_TOP;
	WALKER_READ(walk->frame.function & ((1ULL << LUAJIT_ADDRESS_BITS) - 1), function);
	if (walk->function.type != LUAJIT_FUNCTION)
		return LUAJIT_CHOOSE_TOP;
	if (walk->function.id == LUAJIT_LUA_FUNCTION) {
		if (!luajit_add_lua_call(thread, walk))
			return LUAJIT_CHOOSE_TOP;
	} else if (walk->demand == LUAJIT_OWNER_OF_PC) {
		return LUAJIT_CHOOSE_TOP;
	} else if (walk->function.id != LUAJIT_C_FUNCTION) {
		luajit_add(walk, LUAJIT_ENTRY_BUILT_IN, walk->function.id, 0);
	}
	return LUAJIT_FOLLOW_LINK;
}

DWPROF_INLINE enum luajit_step luajit_follow_link(const struct dwprof_thread *thread,
						  struct luajit_walk *walk)
{
	__u64 link = walk->frame.link, kind = link & LUAJIT_LINK_MASK;
	__u64 distance = link & ~LUAJIT_LINK_MASK;

	walk->pc = 0;
	walk->demand = LUAJIT_ANY_FUNCTION;
	/* A function with variable arguments has two frames. */
	walk->is_repeat = kind == LUAJIT_LINK_VARARG && walk->size != walk->size_before_calls;
	if (luajit_link_is_pc(link)) {
		if (link < LUAJIT_LOWEST_ADDRESS)
			return LUAJIT_CHOOSE_TOP;
		distance = luajit_call_distance(WALKER_WORD(link - sizeof(__u32)));
		walk->pc = link;
		walk->demand = LUAJIT_OWNER_OF_PC;
	} else if (kind == LUAJIT_LINK_CONTINUATION &&
		   walk->frame.continuation != LUAJIT_FFI_CALLBACK) {
		walk->pc = walk->frame.continuation_pc;
	} else if (kind != LUAJIT_LINK_VARARG && kind < LUAJIT_LINK_PCALL) {
		luajit_add(walk, LUAJIT_ENTRY_CALLED_BY_C, 0, 0);
		if (walk->base - distance == luajit_bottom(walk))
			return LUAJIT_SEARCH;
	}
	if (!distance || distance > LUAJIT_MAX_STACK_BYTES)
		return LUAJIT_CHOOSE_TOP;
	walk->base -= distance;
	return LUAJIT_READ_FRAME;
}

DWPROF_STEP(luajit_take_step, struct luajit_walk, walk)
{
	if (walk->size > LUAJIT_MAX_ENTRY_BYTES)
		return 1;
	switch (walk->step) {
	case LUAJIT_SEARCH:
		walk->step = luajit_search(thread, walk);
		return 0;
	case LUAJIT_LIST_C_FRAMES:
		walk->step = luajit_list_c_frame(thread, walk);
		return 0;
	case LUAJIT_CHOOSE_TOP:
		walk->step = luajit_choose_top(thread, walk);
		return 0;
	case LUAJIT_READ_FRAME:
		walk->step = luajit_read_frame(thread, walk);
		return 0;
	case LUAJIT_FOLLOW_LINK:
		walk->step = luajit_follow_link(thread, walk);
		return 0;
	default:
		return 1;
	}
}

/* Returns the size of the capture at the start of @walk, or 0 if the thread is not in Lua. */
DWPROF_INLINE __u32 luajit_walk(const struct dwprof_thread *thread,
				const struct walker_description *description,
				const struct walker_start *start, struct luajit_walk *walk)
{
	const __u64 *registers = start->registers;

	walk->capture = (struct luajit_capture){ 0 };
	walk->size = walk->window_address = 0;
	walk->step = LUAJIT_SEARCH;
	walk->code_address = description->code_address;
	walk->code_size = description->code_size;
	walk->offsets = *(const struct luajit_offsets *)description->layout;
	walk->sp = registers[LUAJIT_SP];
	walk->ip = registers[LUAJIT_IP];
	walk->base_register = registers[LUAJIT_BASE];
	walk->pc_register = registers[LUAJIT_PC];
	walk->kept_register = registers[LUAJIT_KEPT_BASE];
	walk->cursor = start->stack_start & -(__u64)LUAJIT_C_FRAME_ALIGNMENT;
	walk->end = start->stack_end;
	if (walk->end > walk->cursor + LUAJIT_MAX_SEARCH)
		walk->end = walk->cursor + LUAJIT_MAX_SEARCH;
	DWPROF_REPEAT(thread, luajit_take_step, walk, LUAJIT_MAX_STEPS, LUAJIT_MAX_STEPS);
	walk->capture.is_cut = walk->step != LUAJIT_DONE && walk->step != LUAJIT_SEARCH;
	return walk->size ? sizeof(walk->capture) + walk->size : 0;
}
