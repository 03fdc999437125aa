/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What V8's walker shares with user space: the offsets that it is told, and its result. */
#pragma once

#include <linux/types.h>

#define V8_LANGUAGE 4

/*
 * What every known build has in common; build.c checks it against the v8dbg_ symbols. A word is
 * either an object's address plus 1, or a small integer in its upper half.
 */
#define V8_WORD 8LL
#define V8_OBJECT_TAG 1
#define V8_IS_OBJECT(word) ((word) % V8_WORD == V8_OBJECT_TAG)
#define V8_IS_INTEGER(word) ((__u32)(word) == 0)
#define V8_INTEGER(word) ((__s32)((word) >> 32))

/* An object begins with its map, which has its type here. */
#define V8_MAP_TYPE 12

/* In place of a context, a frame that is no function's has twice its type. */
#define V8_IS_FRAME_TYPE(word) ((((word)-2) & ~126ULL) == 0)

/* The slots of a JavaScript frame, from its frame pointer. Only the interpreter's has the last. */
#define V8_FRAME_CONTEXT (-1 * V8_WORD)
#define V8_FRAME_CLOSURE (-2 * V8_WORD)
#define V8_FRAME_BYTECODE (-4 * V8_WORD)
#define V8_FRAME_BYTECODE_OFFSET (-5 * V8_WORD)

/*
 * A mark is a hash of the code around an address that a frame is at. By it user space tells whether
 * the code that it finds there later is what ran. The collector changes the pointers in code, but
 * none of these bytes at a call. What cannot be read has the mark 0.
 */
#define V8_MARKED_WORD(address) ((address)-6)
#define V8_MARK_OF(word) ((__u16)((word)*0x9e3779b97f4a7c15ULL >> 48))

/* The types below this are those of strings, and are made of the bits that follow. */
#define V8_FIRST_OTHER_TYPE 128
#define V8_STRING_FORM 7
#define V8_STRING_IS_ONE_BYTE 8
#define V8_STRING_IS_UNCACHED 16

enum v8_string_form {
	V8_STRING_SEQUENTIAL = 0,
	V8_STRING_CONS = 1,
	V8_STRING_EXTERNAL = 2,
	V8_STRING_SLICED = 3,
	V8_STRING_THIN = 5,
};

/* How a string begins. The characters of a sequential one take the place of @first. */
struct v8_string {
	__u64 map;
	__u32 hash, length;
	__u64 first;  /* of a cons; or the string that a slice or a thin string stands for */
	__u64 second; /* of a cons; or a slice's offset; or an external string's characters */
};

/* The layout of a struct walker_description: offsets in V8's objects, and their types. */
struct v8_layout {
	__u16 closure_register; /* where a call passes the JSFunction */
	__u16 pc_register;
	__u16 closure_shared;
	__u16 shared_name, shared_script;
	__u16 scope_local_count, scope_locals;
	__u16 scope_start; /* 0 if the function's place in the source follows its names */
	__u16 script_source, script_name, script_line_offset, script_id;
	__u16 debug_info_script;
	__u16 shared_type, scope_type, script_type, debug_info_type;
	__u16 shared_flags; /* after the other members that are read */
};

#define V8_MAX_FRAMES 4096
#define V8_MAX_FUNCTIONS 1024
#define V8_MAX_SCRIPTS 256
#define V8_MAX_TEXT 1024
#define V8_MAX_RESULT (88 << 10)

/* The result is this, and then the frames from the innermost, the functions, and the scripts. */
struct v8_result {
	__u64 stack_start;
	__u16 leaf_mark;
	__u16 frame_count, function_count, script_count;
};

#define V8_NO_FUNCTION 0xffff

/* Some are left over from calls that have returned. Only the unwinder can tell. */
struct v8_frame_record {
	__u32 offset;	/* of the frame pointer in the stack; 0 for the closure in the register */
	__u16 function; /* it has no record if the room ran out */
	__u16 caller_mark; /* at the return address */
};

/*
 * The record of a function or of a script is followed by the pieces of its name. So many bytes
 * follow each of those, padded to 8. They are zeros if their page was not resident.
 */
struct v8_piece_record {
	__u32 size;
	__u16 width; /* of a character; 0 if the name could not be copied */
	__u16 is_last;
};

#define V8_NO_SCRIPT 0xffff

/* A SharedFunctionInfo: what all the closures of a function have in common. */
struct v8_function_record {
	__u64 address;	  /* 0 if that was no such object */
	__u32 start, end; /* in the script's source */
	__u32 script;	  /* a built-in has none */
	__u32 flags;
};

struct v8_script_record {
	__u64 address;
	__u32 id; /* no two scripts of an isolate have the same */
	__u32 source_length;
	__s32 line_offset;
	__u32 unused;
};
