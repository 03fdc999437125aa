/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What CPython's walker shares with user space: the offsets that it is told, and its result. */
#pragma once

#include <linux/types.h>

#define PYTHON_LANGUAGE 3

/* Offsets in CPython's structs. scripts/python-layouts names the member behind each. */
struct python_layout {
	__u16 runtime_interpreters;
	__u16 interpreter_next, interpreter_threads;
	__u16 thread_previous, thread_next, thread_id;
	__u16 thread_top; /* the innermost C frame in 3.11 and 3.12, and otherwise the frame */
	__u16 c_frame_frame, c_frame_previous;
	__u16 frame_previous, frame_code, frame_position;
	__u16 frame_globals; /* up to 3.10 */
	__u16 frame_owner;   /* from 3.11 */
	__u16 code_name, code_file, code_lines, code_first_line;
	__u16 code_first_traceable, code_bytecode; /* from 3.11 */
	/* From 3.14, a free-threaded build has a copy of the bytecode for each thread. */
	__u16 frame_copy, code_copies;
	__u16 text_length, text_state, text_ascii_data, text_other_data;
	__u16 text_kind_shift; /* in the state */
	__u16 bytes_size, bytes_data;
};

/* No more than this is read of any struct. */
#define PYTHON_MAX_STRUCT 512

/* The layout of a struct walker_description. */
struct python_description {
	/* From the claimed code to _PyRuntime, or else to a pointer to that. */
	__s32 runtime_distance;
	__u16 is_runtime_indirect;
	__u16 minor_version;
	__u16 thread_size, frame_size, code_size; /* as far as they are read */
	struct python_layout layout;
};

/* A frame's owner. Those from PYTHON_OWNER_LOOP on mark where C has entered the interpreter. */
#define PYTHON_OWNER_GENERATOR 1
#define PYTHON_OWNER_LOOP 3

/* A string's state, from its kind on. The kind is the size of a character. */
#define PYTHON_TEXT_KIND 7
#define PYTHON_TEXT_IS_COMPACT 8
#define PYTHON_TEXT_IS_ASCII 16

#define PYTHON_INSTRUCTION_SIZE 2

#define PYTHON_MAX_CALLS 4096
#define PYTHON_MAX_CODES 1024
#define PYTHON_MAX_TEXT 1024
#define PYTHON_MAX_LINE_TABLE (32 << 10)
#define PYTHON_MAX_ENTRY_BYTES (88 << 10)

/*
 * The result is a list of entries, with the innermost call first. Code objects are numbered from 0,
 * and each is described before its first call. Only their line tables come last.
 */
enum python_entry_kind {
	/* The value is its offset in the bytecode, or -1 at the start. The address is its frame. */
	PYTHON_ENTRY_CALL,
	/*
	 * One run of the interpreter's loop, whose native frame has the address, made those calls.
	 */
	PYTHON_ENTRY_RUN,
	/* The same, and outer calls are missing. The address is 0 if it is not known. */
	PYTHON_ENTRY_CUT,
	/* The calls since the last run were no true ones. */
	PYTHON_ENTRY_DISCARD,
	/* The value is its first line. Its file is that of the code named here, or else follows. */
	PYTHON_ENTRY_CODE,
	/* Up to 3.10: the address is the dictionary of the code's module. */
	PYTHON_ENTRY_GLOBALS,
	/*
	 * The address is that of an object. As many of its bytes as the value says follow, padded
	 * to
	 * 8. They are missing, or zeros, if their page was not resident.
	 */
	PYTHON_ENTRY_NAME,
	PYTHON_ENTRY_FILE,
	PYTHON_ENTRY_LINES,
	PYTHON_ENTRY_FIRST_LINES, /* only the start of the table */
};

struct python_entry {
	__u8 kind;
	__u8 width; /* of a character */
	__u16 code;
	__u32 value;
	__u64 address;
};
