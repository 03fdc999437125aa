/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * LuaJIT 2.1's objects with GC64, from its lj_obj.h and lj_frame.h, and what the BPF walker makes
 * of them. Each struct goes only as far as it is the same in every fork.
 */
#pragma once

#include <linux/types.h>

#define LUAJIT_LANGUAGE 1

/* What differs between builds: offsets from the start of the global state. */
struct luajit_offsets {
	__u32 vm_state;
	__u32 current_thread; /* cur_L */
	__u32 trace_base;     /* jit_base */
};

enum luajit_type {
	LUAJIT_STRING = 4,
	LUAJIT_THREAD = 6,
	LUAJIT_PROTOTYPE,
	LUAJIT_FUNCTION,
	LUAJIT_TRACE,
};

/* A value has the complement of its type above an address of this many bits. */
#define LUAJIT_ADDRESS_BITS 47
#define LUAJIT_SLOT_SIZE 8ULL

struct luajit_string {
	__u64 next;
	__u8 marked, type, reserved, hash_algorithm;
	__u32 id, hash, length;
};

/* Coroutines are threads too. */
struct luajit_thread {
	__u64 next;
	__u8 marked, type, unused[6];
	__u64 global, gc_list, base, top, stack_end, stack, upvalues, environment, c_frame;
};

/* The ids above these two are those of built-in functions. */
#define LUAJIT_LUA_FUNCTION 0
#define LUAJIT_C_FUNCTION 1

struct luajit_function {
	__u64 next;
	__u8 marked, type, id, unused[5];
	__u64 environment, gc_list, bytecode;
};

/* Its bytecode follows it. */
struct luajit_prototype {
	__u64 next;
	__u8 marked, type, parameter_count, frame_size;
	__u32 instruction_count;
	__u64 unused, gc_list, constants, upvalues;
	__u32 object_count, number_count, size, flags;
	__u64 chunk_name;
	__u32 first_line, line_count;
	__u64 lines, upvalue_names, variables;
};

/* The slots below a frame's base. Only a continuation has the first two. */
struct luajit_frame {
	__u64 continuation, continuation_pc, function, link;
};

/* A link is the caller's next instruction, or else the distance to its base and one of these. */
enum luajit_link {
	LUAJIT_LINK_C = 1,
	LUAJIT_LINK_CONTINUATION,
	LUAJIT_LINK_VARARG,
	LUAJIT_LINK_PROTECTED_C = 5,
	LUAJIT_LINK_PCALL,
	LUAJIT_LINK_PCALL_IN_HOOK,
};

#define LUAJIT_LINK_MASK 7ULL
#define LUAJIT_FFI_CALLBACK 1 /* as a continuation; above it they are addresses */

/* Each entry into the VM leaves a C frame on the native stack. Pointers to one carry flags. */
#define LUAJIT_C_FRAME_FLAGS 3ULL
#define LUAJIT_C_FRAME_ALIGNMENT 16

struct luajit_x86_64_c_frame {
	__u64 temporary;
	__s32 result_count, error_handler;
	__u64 thread, pc, previous, saved_register;
};

struct luajit_arm64_c_frame {
	__u64 previous, pc, thread, temporary;
	__s32 multiple_results, error_handler, result_count, unused;
};

/* Two fields of a C frame are offsets in a Lua stack, which has at most 65,500 slots. */
#define LUAJIT_MAX_STACK_BYTES (1 << 20)
#define LUAJIT_MAX_C_FRAME_GAP (1 << 30)
#define LUAJIT_LOWEST_ADDRESS 0x10000

/* Whether @frame, of either architecture, can be a C frame if it is at @address. */
#define LUAJIT_MAY_BE_C_FRAME(frame, address)                                                  \
	((frame)->thread >= LUAJIT_LOWEST_ADDRESS && !((frame)->thread % LUAJIT_SLOT_SIZE) &&  \
	 !((frame)->thread >> LUAJIT_ADDRESS_BITS) &&                                          \
	 (__u32)(frame)->result_count + LUAJIT_MAX_STACK_BYTES < 2 * LUAJIT_MAX_STACK_BYTES && \
	 (__u32)(frame)->error_handler + 1 < LUAJIT_MAX_STACK_BYTES &&                         \
	 (!(frame)->previous || (frame)->previous - (address)-1 < LUAJIT_MAX_C_FRAME_GAP))

static inline __attribute__((always_inline)) int luajit_link_is_pc(__u64 link)
{
	return link % sizeof(__u32) == 0;
}

/* How far below its callee's base the base of a function is, when it runs the call @instruction. */
static inline __attribute__((always_inline)) __u64 luajit_call_distance(__u32 instruction)
{
	return (2 + (instruction >> 8 & 0xff)) * LUAJIT_SLOT_SIZE;
}

/* The size of an item of a prototype's lines. Each instruction but the first has one. */
static inline __attribute__((always_inline)) __u32 luajit_line_size(__u32 line_count)
{
	return line_count < 1 << 8 ? 1 : line_count < 1 << 16 ? 2 : 4;
}

/*
 * A capture is this header and then entries. For each running thread, the innermost first, come a
 * LUAJIT_ENTRY_THREAD, its C frames, and its calls; both of those from the innermost out.
 */
struct luajit_capture {
	__u64 global;	       /* of the innermost thread */
	__u64 trace_prototype; /* if that runs a trace: of the function at the trace's base */
	__u64 is_cut;	       /* there was no room for the rest of the last thread's calls */
};

enum luajit_entry_kind {
	LUAJIT_ENTRY_THREAD,
	LUAJIT_ENTRY_C_FRAME,
	LUAJIT_ENTRY_BARE_C_FRAME, /* it only protects C code, and has no calls */
	LUAJIT_ENTRY_LUA,
	LUAJIT_ENTRY_BUILT_IN,
	LUAJIT_ENTRY_CALLED_BY_C, /* the calls that follow belong to the next C frame */
};

#define LUAJIT_MAX_ENTRY_BYTES (16 << 10)
#define LUAJIT_MAX_PATH 1024
#define LUAJIT_MAX_SOURCE 48 /* a chunk that was given no name is named by its text */

struct luajit_entry {
	__u16 kind;
	/* Of the chunk's name, which follows, padded to 8; or 0 for the last one. */
	__u16 name_size;
	__u32 number;	/* a Lua function's first line, or a built-in's id */
	__u64 position; /* a Lua function's current line, or 0; a C frame's address */
};
