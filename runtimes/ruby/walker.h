/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What Ruby's walker shares with user space: the offsets that it is told, and its result. */
#pragma once

#include <linux/types.h>

#define RUBY_LANGUAGE 5

/*
 * Offsets in Ruby's structs. scripts/ruby-layouts names the member behind each, and checks the
 * constants below. An end is how far its struct is read.
 */
struct ruby_layout {
	__u8 vm_ractors, vm_main_ractor, vm_main_thread;
	__u8 thread_vm, thread_context, thread_end;
	__u8 context_stack, context_stack_words, context_frame, context_tag, context_end;
	__u8 frame_pc, frame_iseq, frame_environment, frame_size;
	__u8 iseq_body;
	__u8 body_type, body_words, body_code, body_path, body_label, body_first_line;
	__u8 body_parent, body_outermost;
	__u8 body_lines, body_line_count, body_line_index, body_end;
	__u8 first_line_shift; /* in 3.1 it is a tagged integer */
	__u8 line_size;
	__u8 method_definition, method_owner, definition_id, special_method;
	__u8 string_length, string_pointer, string_embedded;
	__u8 string_length_shift; /* in 3.1 the flags have an embedded string's length */
	__u8 array_pointer, array_embedded;
	__u8 singleton_bit;
	__u8 class_path, class_attached; /* from 3.3. Before, they are hidden instance variables */
	__u8 class_variables;
	__u8 class_extension, table_entries, table_bound;	/* 3.1 has those in a table... */
	__u8 shape_name, shape_count, shape_parent, shape_size; /* ...and 3.2 where a shape says */
	__u16 vm_shapes;
	__u16 attached_id;
	__u16 last_operator_id; /* up to which an ID is its own serial number */
};

/* The layout of a struct walker_description. */
struct ruby_description {
	/* From the claimed code to ruby_current_vm_ptr, and to the array of the symbols' names. */
	__s32 vm_distance, names_distance;
	struct ruby_layout layout;
};

/* Every object has at least this size, and begins with flags that hold its type. */
#define RUBY_OBJECT_SIZE 40
#define RUBY_TYPE_MASK 0x1f
#define RUBY_TYPE_CLASS 0x02
#define RUBY_TYPE_MODULE 0x03
#define RUBY_TYPE_STRING 0x05
#define RUBY_TYPE_ARRAY 0x07
#define RUBY_STRING_IS_APART 0x2000
#define RUBY_ARRAY_IS_EMBEDDED 0x2000
#define RUBY_EMBEDDED_LENGTH_MASK 0x1f
#define RUBY_SHAPE_SHIFT 32

/* The same with the kind of an internal object. Special variables are those such as $~. */
#define RUBY_INTERNAL_MASK 0xf01f
#define RUBY_INTERNAL_SPECIAL 0x201a
#define RUBY_INTERNAL_METHOD 0x601a
#define RUBY_INTERNAL_ISEQ 0x701a

/* A frame's environment pointer points to its flags. Its method and its parent come before them. */
#define RUBY_ENVIRONMENT_WORDS 3
#define RUBY_ENVIRONMENT_TAG 3ULL
#define RUBY_FRAME_IS_LOCAL 0x02
#define RUBY_FRAME_IS_ENTERED 0x20
#define RUBY_FRAME_IS_NATIVE 0x80
#define RUBY_FRAME_MASK 0x7fff0001
#define RUBY_FRAME_C_METHOD 0x55550001
#define RUBY_FRAME_DUMMY 0x79990001

#define RUBY_ID_SCOPE_BITS 4
#define RUBY_ID_SCOPE_MASK 0x0e /* 0 for a name with no sigil */

#define RUBY_MAX_CALLS 4096
#define RUBY_MAX_TEXT 1024
#define RUBY_MAX_ENTRY_BYTES (88 << 10)

/* The result begins with this. */
struct ruby_head {
	__u64 context;	   /* the execution context of the thread's present fibre */
	__u64 first_frame; /* the innermost of its control frames, which are an array */
	__u64 frames_end;
	__u64 tag;     /* the innermost place on the native stack that catches exceptions */
	__u64 in_loop; /* an address in the interpreter's loop, or 0 */
};

/*
 * Entries follow: one for each control frame, the innermost first, and before it what it is the
 * first to need. Texts and functions are numbered from 1, and 0 stands for none.
 */
enum ruby_entry_kind {
	/* The number is its function's, and the value its line. */
	RUBY_ENTRY_CALL,
	/* The same for a call for which C code has entered the interpreter. */
	RUBY_ENTRY_ENTERED_CALL,
	/* The value is its first line. A struct ruby_names follows. */
	RUBY_ENTRY_FUNCTION,
	/* As many bytes as the value says follow, padded to 8. */
	RUBY_ENTRY_TEXT,
	/* Their address follows instead, since their page was not resident. */
	RUBY_ENTRY_ABSENT_TEXT,
};

/* The types of instruction sequences, as Ruby numbers them, and one more. */
enum ruby_function_type {
	RUBY_FUNCTION_METHOD = 1,
	RUBY_FUNCTION_RESCUE = 4,
	RUBY_FUNCTION_ENSURE,
	RUBY_FUNCTION_EVAL,
	RUBY_FUNCTION_C_METHOD = 255,
};

struct ruby_entry {
	__u8 kind;
	__u8 type; /* of a function */
	__u16 number;
	__u32 value;
};

/* The numbers of a function's texts. */
struct ruby_names {
	__u16 label, path;
	__u16 owner; /* the class or the module of its method */
	__u16 is_singleton;
};
