/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Makes the records of functions and scripts. The walker does so for the frames of a sample, and
 * user space for the functions that it meets later, so that both know a function by the same facts.
 */
#pragma once

#include "bpf/record.h"
#include "bpf/walker_tools.h"
#include "runtimes/v8/walker.h"

#define V8_UNREADABLE_TYPE 0xffff

/* A name may be a tree of strings. */
#define V8_MAX_NAME_DEPTH 32
#define V8_MAX_NAME_STRINGS 128

/* The functions leave this much room for the scripts. */
#define V8_SCRIPT_BYTES (16 << 10)

/* From so many on, a ScopeInfo has a table in place of the names of its variables. */
#define V8_MAX_LISTED_LOCALS 75

/* No more than this is read of any object. */
#define V8_MAX_OBJECT_WORDS 16

#define V8_WINDOW_WORDS 16
#define V8_FUNCTION_SLOTS 1024
#define V8_SCRIPT_SLOTS 128

struct v8_walk {
	union {
		struct v8_result result;
		__u8 bytes[V8_MAX_RESULT];
	};
	__u64 size; /* of the result so far */
	struct v8_layout layout;

	/* The objects that are to get records. */
	__u32 function_count, script_count;
	__u64 functions[V8_MAX_FUNCTIONS], scripts[V8_MAX_SCRIPTS];

	/* Hash tables of guesses. They are never cleared, so each guess is checked. */
	__u16 function_by_address[V8_FUNCTION_SLOTS], script_by_address[V8_SCRIPT_SLOTS];

	__u64 next, stack_end; /* of the search for frames */
	__u64 return_address;  /* of the frame that it has found */
	__u64 built_ins_start, built_ins_size;
	__u64 window[V8_WINDOW_WORDS + 3];

	__u64 word;
	union {
		__u64 words[V8_MAX_OBJECT_WORDS];
		struct v8_string string;
	};
	struct v8_function_record function;
	struct v8_script_record script;

	/* The name that is being copied. The last of its pending strings comes first. */
	__u64 pending[V8_MAX_NAME_DEPTH];
	__u32 pending_count, string_count, name_size;
	__u32 slice_offset, slice_length; /* in the next of them, unless the length is 0 */
};

/* The words that follow a ScopeInfo's variables. Only a function's has the inferred name. */
enum {
	V8_SCOPE_NAME,
	V8_SCOPE_INFERRED_NAME = 2,
	V8_SCOPE_TAIL_WORDS = 5
};

/*
 * For functions that have the arguments thread and walk. A member is one of the last object read.
 */
#define V8_MEMBER(member) (walk->words[walk->layout.member / V8_WORD % V8_MAX_OBJECT_WORDS])

/* Where a read is slow, the file that includes this one remembers the types. */
#ifndef V8_READ_TYPE
#define V8_READ_TYPE(map) (WALKER_WORD((map)-V8_OBJECT_TAG + V8_MAP_TYPE) ?: V8_UNREADABLE_TYPE)
#endif

DWPROF_INLINE __u32 v8_hash(__u64 address)
{
	return address * 0x9e3779b97f4a7c15ULL >> 40;
}

/* While the collector moves an object, the old copy has the new one's address in place of a map. */
DWPROF_INLINE __u16 v8_type_of_map(const struct dwprof_thread *thread, struct v8_walk *walk,
				   __u64 map)
{
	if (map && !V8_IS_OBJECT(map))
		map = WALKER_WORD(map);
	return V8_IS_OBJECT(map) ? V8_READ_TYPE(map) : V8_UNREADABLE_TYPE;
}

/*
 * Reads into the walk's words, from an object that may end before @size bytes. If it is the last in
 * its page, the next one may be absent, and the whole read fails.
 */
DWPROF_INLINE void v8_read_words(const struct dwprof_thread *thread, struct v8_walk *walk,
				 __u64 address, __u64 size)
{
	__u64 in_page = DWPROF_PAGE_SIZE - address % DWPROF_PAGE_SIZE;

	dwprof_read(thread, address, walk->words, size);
	DWPROF_OPAQUE(in_page);
	if (!walk->words[0] && in_page < sizeof(walk->words))
		dwprof_read(thread, address, walk->words, in_page);
}

/* Reads @object as far as the member at @last_offset, and gives its type. */
DWPROF_SHARED(v8_read_object, struct v8_walk, walk, object, last_offset)
{
	v8_read_words(thread, walk, object - V8_OBJECT_TAG,
		      last_offset % sizeof(walk->words) / V8_WORD * V8_WORD + V8_WORD);
	return v8_type_of_map(thread, walk, walk->words[0]);
}

DWPROF_INLINE __u32 v8_string_length(const struct dwprof_thread *thread, struct v8_walk *walk,
				     __u64 string)
{
	return V8_IS_OBJECT(string) ? WALKER_WORD(string - V8_OBJECT_TAG + V8_WORD) >> 32 : 0;
}

/* Gives the place for a record of up to V8_MAX_RECORD bytes, or 0. */
#define V8_MAX_RECORD (sizeof(struct v8_piece_record) + V8_MAX_TEXT)

DWPROF_INLINE void *v8_add_record(struct v8_walk *walk, __u64 size)
{
	__u64 at = walk->size;

	DWPROF_OPAQUE(at);
	if (at > V8_MAX_RESULT - V8_MAX_RECORD)
		return 0;
	walk->size += (size + 7) & ~7ULL;
	return walk->bytes + at;
}

DWPROF_INLINE void v8_begin_name(struct v8_walk *walk, __u64 string)
{
	walk->pending[0] = string;
	walk->pending_count = 1;
	walk->string_count = walk->name_size = walk->slice_length = 0;
}

DWPROF_INLINE void v8_push_string(struct v8_walk *walk, __u64 string)
{
	walk->pending[walk->pending_count++ % V8_MAX_NAME_DEPTH] = string;
}

/* This and the functions that lead to it return 1 if there is no room. */
DWPROF_INLINE int v8_add_piece(const struct dwprof_thread *thread, struct v8_walk *walk,
			       __u64 address, __u64 length, __u32 width)
{
	const __u64 room = (V8_MAX_TEXT - walk->name_size) & ~1U;
	__u64 size = length * width;
	struct v8_piece_record *record;

	if (size >= room || !width) {
		size = width ? room : 0;
		walk->pending_count = 0;
	}
	walk->name_size += size;
	walk->slice_length = 0;
	if (!(record = v8_add_record(walk, sizeof(*record) + size)))
		return 1;
	*record = (struct v8_piece_record){ size, width, !walk->pending_count };
	DWPROF_OPAQUE(size);
	if (size <= V8_MAX_TEXT)
		dwprof_read(thread, address, record + 1, size);
	return 0;
}

/* Takes the next pending string. A name that is no string, such as undefined, is empty. */
DWPROF_INLINE int v8_follow_name(const struct dwprof_thread *thread, struct v8_walk *walk)
{
	const __u64 string = walk->pending[--walk->pending_count % V8_MAX_NAME_DEPTH];
	const struct v8_string *head = &walk->string;
	__u64 address = string - V8_OBJECT_TAG + 2 * V8_WORD, length = 0;
	__u32 type = V8_FIRST_OTHER_TYPE, form, width = 0;

	if (V8_IS_OBJECT(string))
		type = (__u16)v8_read_object(thread, walk, string, sizeof(*head) - V8_WORD);
	form = type & V8_STRING_FORM;
	if (type >= V8_FIRST_OTHER_TYPE) {
		width = !walk->string_count && type != V8_UNREADABLE_TYPE;
	} else if (++walk->string_count > V8_MAX_NAME_STRINGS || type & V8_STRING_IS_UNCACHED ||
		   walk->pending_count + 2 > V8_MAX_NAME_DEPTH) {
		width = 0;
	} else if (!V8_IS_OBJECT(head->map)) {
		/* It has been moved. The collector may have put its only part in its place. */
		v8_push_string(walk, head->map + V8_OBJECT_TAG);
		return 0;
	} else if (form == V8_STRING_SEQUENTIAL || form == V8_STRING_EXTERNAL) {
		width = type & V8_STRING_IS_ONE_BYTE ? 1 : 2;
		length = walk->slice_length ?: head->length;
		address = form == V8_STRING_EXTERNAL ? head->second : address;
		address += walk->slice_length ? (__u64)walk->slice_offset * width : 0;
	} else {
		if (form == V8_STRING_CONS)
			v8_push_string(walk, head->second);
		if (form == V8_STRING_SLICED) {
			walk->slice_offset = V8_INTEGER(head->second);
			walk->slice_length = head->length;
		}
		v8_push_string(walk, head->first);
		return 0;
	}
	return v8_add_piece(thread, walk, address, length, width);
}

DWPROF_INLINE __u16 *v8_guess_script(struct v8_walk *walk, __u64 script)
{
	return &walk->script_by_address[v8_hash(script) % V8_SCRIPT_SLOTS];
}

DWPROF_INLINE int v8_has_script(struct v8_walk *walk, __u64 script)
{
	const __u32 number = *v8_guess_script(walk, script);

	return number < walk->script_count && walk->scripts[number % V8_MAX_SCRIPTS] == script;
}

/* A script that cannot be read, or finds no room, gets a number that has no record. */
DWPROF_INLINE __u32 v8_number_script(const struct dwprof_thread *thread, struct v8_walk *walk,
				     __u64 script)
{
	__u16 type;

	if (v8_has_script(walk, script))
		return *v8_guess_script(walk, script);
	type = v8_read_object(thread, walk, script, walk->layout.debug_info_script);
	if (type == V8_UNREADABLE_TYPE || walk->script_count >= V8_MAX_SCRIPTS)
		return V8_MAX_SCRIPTS;
	/* Up to V8 11, this comes between while a function has breakpoints or counts its blocks. */
	if (type == walk->layout.debug_info_type)
		script = V8_MEMBER(debug_info_script);
	else if (type != walk->layout.script_type)
		return V8_NO_SCRIPT;
	if (!v8_has_script(walk, script)) {
		walk->scripts[walk->script_count % V8_MAX_SCRIPTS] = script;
		*v8_guess_script(walk, script) = walk->script_count++;
	}
	return *v8_guess_script(walk, script);
}

/*
 * Notes the function's place in the source, and gives its name. The ScopeInfo has just been read.
 */
DWPROF_INLINE __u64 v8_read_scope(const struct dwprof_thread *thread, struct v8_walk *walk,
				  __u64 scope)
{
	__u64 locals = V8_MEMBER(scope_local_count) >> 32, start = V8_MEMBER(scope_start);
	__u64 end = walk->words[(walk->layout.scope_start / V8_WORD + 1) % V8_MAX_OBJECT_WORDS];
	const __u64 *tail = walk->words;

	locals += locals < V8_MAX_LISTED_LOCALS ? locals : 1;
	v8_read_words(thread, walk,
		      scope - V8_OBJECT_TAG + walk->layout.scope_locals + locals * V8_WORD,
		      V8_SCOPE_TAIL_WORDS * V8_WORD);
	if (!walk->layout.scope_start) {
		const __u64 *place =
			tail + V8_SCOPE_INFERRED_NAME + V8_IS_OBJECT(tail[V8_SCOPE_INFERRED_NAME]);

		start = place[0];
		end = place[1];
	}
	/* A module's ScopeInfo may have one word more, and its function begins with its script. */
	walk->function.start =
		V8_IS_INTEGER(start) && V8_INTEGER(start) > 0 ? V8_INTEGER(start) : 0;
	walk->function.end = V8_IS_INTEGER(end) ? V8_INTEGER(end) : 0;
	return tail[v8_string_length(thread, walk, tail[V8_SCOPE_NAME]) ? V8_SCOPE_NAME
									: V8_SCOPE_INFERRED_NAME];
}

DWPROF_INLINE int v8_add_function(const struct dwprof_thread *thread, struct v8_walk *walk,
				  __u64 shared)
{
	struct v8_function_record *record;
	__u64 name = 0;

	walk->function = (struct v8_function_record){ 0 };
	if (v8_read_object(thread, walk, shared, walk->layout.shared_flags) ==
	    walk->layout.shared_type) {
		name = V8_MEMBER(shared_name);
		walk->function.address = shared;
		walk->function.flags =
			V8_MEMBER(shared_flags) >> walk->layout.shared_flags % V8_WORD * 8;
		walk->function.script = v8_number_script(thread, walk, V8_MEMBER(shared_script));
		if (V8_IS_OBJECT(name) &&
		    v8_read_object(thread, walk, name, walk->layout.scope_locals - V8_WORD) ==
			    walk->layout.scope_type)
			name = v8_read_scope(thread, walk, name);
	}
	v8_begin_name(walk, name);
	if (!(record = v8_add_record(walk, sizeof(*record))))
		return 1;
	*record = walk->function;
	walk->result.function_count++;
	return 0;
}

DWPROF_INLINE int v8_add_script(const struct dwprof_thread *thread, struct v8_walk *walk,
				__u64 script)
{
	struct v8_script_record *record;
	const int is_script = v8_read_object(thread, walk, script, walk->layout.script_id) ==
			      walk->layout.script_type;

	walk->script.address = is_script ? script : 0;
	walk->script.id = V8_INTEGER(V8_MEMBER(script_id));
	walk->script.line_offset = V8_INTEGER(V8_MEMBER(script_line_offset));
	walk->script.source_length = v8_string_length(thread, walk, V8_MEMBER(script_source));
	walk->script.unused = 0;
	v8_begin_name(walk, V8_MEMBER(script_name));
	if (!(record = v8_add_record(walk, sizeof(*record))))
		return 1;
	*record = walk->script;
	walk->result.script_count++;
	return 0;
}

/* Takes one step through the walk's functions, and then their scripts. Returns 1 at the end. */
DWPROF_INLINE int v8_add_next(const struct dwprof_thread *thread, struct v8_walk *walk)
{
	const __u32 function = walk->result.function_count, script = walk->result.script_count;

	if (walk->pending_count)
		return v8_follow_name(thread, walk);
	if (function < walk->function_count && walk->size < V8_MAX_RESULT - V8_SCRIPT_BYTES)
		return v8_add_function(thread, walk, walk->functions[function % V8_MAX_FUNCTIONS]);
	return script >= walk->script_count ||
	       v8_add_script(thread, walk, walk->scripts[script % V8_MAX_SCRIPTS]);
}

DWPROF_INLINE void v8_begin_result(struct v8_walk *walk, const struct v8_layout *layout)
{
	walk->result = (struct v8_result){ 0 };
	walk->size = sizeof(walk->result);
	walk->layout = *layout;
	walk->function_count = walk->script_count = walk->pending_count = 0;
}
