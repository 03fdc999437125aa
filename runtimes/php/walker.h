/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What PHP's walker shares with user space: the engine's structs, its offsets, and its result. */
#pragma once

#include <linux/types.h>

#define PHP_LANGUAGE 6

/*
 * What is the same in every known version. scripts/php-layouts checks it against the headers.
 */

/* zend_string. Its characters follow. */
struct php_string {
	__u32 reference_count, flags;
	__u64 hash; /* 0 until it is needed */
	__u64 length;
};

#define PHP_STRING_TYPE_MASK 0xf
#define PHP_STRING_TYPE 6
#define PHP_STRING_IS_PERMANENT 0x100 /* it outlasts the request */

/* zend_op: an instruction. */
struct php_op {
	__u64 handler;
	__u32 operands[3], extended_value, line;
	__u8 opcode, operand_types[3];
};

/* From 8.4, these opcodes call an internal function without giving it a frame. */
#define PHP_FIRST_FRAMELESS_OPCODE 204
#define PHP_FRAMELESS_OPCODE_COUNT 4

/* The start of zend_execute_data: the frame of a call. */
struct php_frame {
	__u64 op, call;
	__u64 result; /* in a generator's frame, the generator */
	__u64 function, object;
	__u32 flags, argument_count;
	__u64 previous;
};

#define PHP_FRAME_IS_TOP 0x20000 /* C code has made the call */
#define PHP_FRAME_IS_GENERATOR 0x1000000

/* The start of zend_function. */
struct php_function {
	__u8 type, argument_flags[3];
	__u32 flags;
	__u64 name; /* 0 for the code of a file or of eval() */
	__u64 scope;
};

#define PHP_FUNCTION_INTERNAL 1
#define PHP_FUNCTION_USER 2
#define PHP_FUNCTION_EVAL 4
#define PHP_FUNCTION_IS_TRAMPOLINE 0x40000 /* it only passes the call on, as to __call() */

/* The start of a thread's tsrm_tls_entry in a thread-safe build. No header has it: see TSRM.c. */
struct php_thread_entry {
	__u64 resources;
	__u32 resource_count;
	__u64 thread_id;
};

/* The other offsets. scripts/php-layouts names the member behind each. */
struct php_layout {
	__u16 globals_frame, globals_trace, globals_exception_op, globals_throwing_op;
	__u16 function_ops, function_op_count, function_file, function_first_line;
	__u16 function_size; /* as far as it is read */
	__u16 class_name;
	__u16 generator_frame, generator_parent, generator_placeholder;
};

#define PHP_MAX_FUNCTION_SIZE 256
#define PHP_MAX_TLS_WORDS 1024

/* The layout of a struct walker_description. Distances count from the claimed code. */
struct php_description {
	/* To executor_globals, or in a thread-safe build to its offset in a thread's entry. */
	__s32 globals_distance;
	__s32 frameless_distance; /* to zend_flf_functions, or 0 */
	/*
	 * The file's thread-local block is at @tls_offset, plus the word at @tls_distance if any.
	 */
	__s32 tls_distance, tls_offset;
	__u16 tls_word_count;	  /* 0 unless the build is thread-safe */
	__u8 is_globals_indirect; /* @globals_distance leads to a pointer to that */
	__u8 op_register;	  /* in which the interpreter keeps its instruction, or 0 */
	struct php_layout layout;
};

#define PHP_MAX_CALLS 4096
#define PHP_MAX_TEXT 1024
#define PHP_MAX_RESULT_BYTES (88 << 10)

/*
 * The result is a list of entries, with the innermost call first. The characters of the texts
 * follow it, in their order, each padded to 8 bytes.
 */
enum php_entry_kind {
	PHP_ENTRY_END,
	PHP_ENTRY_CALL, /* a struct php_call_entry */

	/* A string. Texts are numbered from 1, and each comes before its first call. */
	PHP_ENTRY_TEXT,
	/* A text too: the name of the class at the address, whose page was not resident. */
	PHP_ENTRY_UNREAD_CLASS,
	/* The same has kept the last call from having its function, or its line. */
	PHP_ENTRY_UNREAD_FUNCTION,
	PHP_ENTRY_UNREAD_OP,

	/* C code has made the last call, whose frame has the address. That ends a run of calls. */
	PHP_ENTRY_RUN,
	/* That call runs the generator at the address. */
	PHP_ENTRY_GENERATOR,
	/*
	 * The calls since the last run are generators that wait in `yield from`. They are listed
	 * with the outermost first, and that has the address.
	 */
	PHP_ENTRY_DELEGATION,
	/* A fiber ends here. The calls that follow have resumed it, on another stack. */
	PHP_ENTRY_FIBER,
	/* Outer calls are missing. Unless the address is 0, the cut is within a delegation. */
	PHP_ENTRY_CUT,
};

enum php_call_flag {
	PHP_CALL_IS_INTERNAL = 1,
	PHP_CALL_IS_FRAMELESS = 2,
	PHP_CALL_IS_EVAL = 4,
	PHP_CALL_IS_OUTERMOST = 8,
	/* The line is that of the interpreter's register, and the tracing JIT is in use. */
	PHP_CALL_HAS_TRACED_LINE = 16,
};

struct php_call_entry {
	__u8 kind, flags;
	__u16 name, class_name, file; /* the numbers of texts, or 0 */
	__u32 line, first_line;
};

enum php_text_flag {
	PHP_TEXT_IS_COPIED = 1, /* unless its page was not resident, or there was no room */
	PHP_TEXT_IS_PERMANENT = 2,
};

struct php_entry {
	__u8 kind;
	__u8 flags; /* this and the next two are a text's */
	__u16 size;
	__u32 hash;
	__u64 address;
};
