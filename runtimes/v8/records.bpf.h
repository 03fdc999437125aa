/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Makes the records of functions and scripts. The walker does so for the frames of a sample, and
 * user space for the functions that it meets later, so that both know a function by the same facts.
 */
#pragma once

#include "bpf/walker_tools.h"
#include "runtimes/v8/walker.h"

#define V8_UNREADABLE_TYPE 0xffff

/* A thin string may stand for a slice of a flattened cons. */
#define V8_MAX_STRING_LINKS 4

/* From so many on, a ScopeInfo has a table in place of the names of its variables. */
#define V8_MAX_LISTED_LOCALS 75

/* No more than this is read of any object. */
#define V8_MAX_OBJECT_WORDS 16

#define V8_WINDOW_WORDS 32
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
	__u64 window[V8_WINDOW_WORDS + 2];

	__u64 word, words[V8_MAX_OBJECT_WORDS];
	struct v8_string string;
	struct v8_function_record function;
	struct v8_script_record script;
	struct v8_text_record text;
	__u64 text_address;
};

/* The words that follow a ScopeInfo's variables. Only a function's has the inferred name. */
enum {
	V8_SCOPE_NAME,
	V8_SCOPE_INFERRED_NAME = 2,
	V8_SCOPE_TAIL_WORDS = 5
};

/* For functions that have the arguments thread and walk. A member is one of the last object read.
 */
#define V8_MEMBER(member) (walk->words[walk->layout.member / V8_WORD % V8_MAX_OBJECT_WORDS])
#define V8_WORD_AT(address) \
	(dwprof_read(thread, address, &walk->word, sizeof(walk->word)), walk->word)

DWPROF_INLINE __u32 v8_hash(__u64 address)
{
	return address * 0x9e3779b97f4a7c15ULL >> 40;
}

/* While the collector moves an object, the old copy has the new one's address in place of a map. */
DWPROF_INLINE __u16 v8_type_of_map(const struct dwprof_thread *thread, struct v8_walk *walk,
				   __u64 map)
{
	if (map && !V8_IS_OBJECT(map))
		map = V8_WORD_AT(map);
	if (!V8_IS_OBJECT(map) || !V8_WORD_AT(map - V8_OBJECT_TAG + V8_MAP_TYPE))
		return V8_UNREADABLE_TYPE;
	return walk->word;
}

/* Reads @object as far as the member at @last_offset, and gives its type. */
DWPROF_INLINE __u16 v8_read_object(const struct dwprof_thread *thread, struct v8_walk *walk,
				   __u64 object, __u64 last_offset)
{
	dwprof_read(thread, object - V8_OBJECT_TAG, walk->words,
		    last_offset % sizeof(walk->words) / V8_WORD * V8_WORD + V8_WORD);
	return v8_type_of_map(thread, walk, walk->words[0]);
}

DWPROF_INLINE __u32 v8_string_length(const struct dwprof_thread *thread, struct v8_walk *walk,
				     __u64 string)
{
	return V8_IS_OBJECT(string) ? V8_WORD_AT(string - V8_OBJECT_TAG + V8_WORD) >> 32 : 0;
}

/* Finds the characters of @string, if they are in one piece. Any other value is an empty text. */
DWPROF_INLINE void v8_locate_text(const struct dwprof_thread *thread, struct v8_walk *walk,
				  __u64 string)
{
	const struct v8_string *head = &walk->string;
	__u64 offset = 0, length = 0;

	walk->text = (struct v8_text_record){ 0, !V8_IS_OBJECT(string) };
	for (int i = 0; i < V8_MAX_STRING_LINKS && V8_IS_OBJECT(string); i++) {
		__u32 type, form, width;

		dwprof_read(thread, string - V8_OBJECT_TAG, &walk->string, sizeof(*head));
		type = v8_type_of_map(thread, walk, head->map);
		if (type >= V8_FIRST_OTHER_TYPE) {
			walk->text.width = !i && type != V8_UNREADABLE_TYPE;
			return;
		}
		length = i ? length : head->length;
		if (offset + length > head->length || type & V8_STRING_IS_UNCACHED)
			return;
		form = type & V8_STRING_FORM;
		width = type & V8_STRING_IS_ONE_BYTE ? 1 : 2;
		if (form == V8_STRING_SEQUENTIAL || form == V8_STRING_EXTERNAL) {
			walk->text_address = form == V8_STRING_EXTERNAL
						     ? head->second
						     : string - V8_OBJECT_TAG + 2 * V8_WORD;
			walk->text_address += offset * width;
			length *= width;
			walk->text.size = length < V8_MAX_TEXT ? length : V8_MAX_TEXT;
			walk->text.width = width;
			return;
		}
		if (form == V8_STRING_SLICED)
			offset += head->second >> 32;
		string = head->first;
	}
}

#define V8_MAX_RECORD (sizeof(struct v8_function_record) + V8_MAX_TEXT)
_Static_assert(sizeof(struct v8_function_record) == sizeof(struct v8_script_record), "one size");

/* Copies the text that was last located, and gives the place before it for its record, or 0. */
DWPROF_INLINE void *v8_add_record(const struct dwprof_thread *thread, struct v8_walk *walk)
{
	__u64 at = walk->size, size = walk->text.size;

	DWPROF_OPAQUE(at);
	DWPROF_OPAQUE(size);
	if (at > V8_MAX_RESULT - V8_MAX_RECORD || size > V8_MAX_TEXT)
		return 0;
	if (size)
		dwprof_read(thread, walk->text_address,
			    walk->bytes + at + sizeof(struct v8_function_record), size);
	walk->size += sizeof(struct v8_function_record) + ((size + 7) & ~7ULL);
	return walk->bytes + at;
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

/* Notes the function's place in the source, and gives its name. The ScopeInfo has just been read.
 */
DWPROF_INLINE __u64 v8_read_scope(const struct dwprof_thread *thread, struct v8_walk *walk,
				  __u64 scope)
{
	__u64 locals = V8_MEMBER(scope_local_count) >> 32, start = V8_MEMBER(scope_start);
	__u64 end = walk->words[(walk->layout.scope_start / V8_WORD + 1) % V8_MAX_OBJECT_WORDS];
	const __u64 *tail = walk->words;

	locals += locals < V8_MAX_LISTED_LOCALS ? locals : 1;
	dwprof_read(thread, scope - V8_OBJECT_TAG + walk->layout.scope_locals + locals * V8_WORD,
		    walk->words, V8_SCOPE_TAIL_WORDS * V8_WORD);
	if (!walk->layout.scope_start) {
		const __u64 *place =
			tail + V8_SCOPE_INFERRED_NAME + V8_IS_OBJECT(tail[V8_SCOPE_INFERRED_NAME]);

		start = place[0];
		end = place[1];
	}
	walk->function.start = V8_IS_INTEGER(start) ? V8_INTEGER(start) : 0;
	walk->function.end = V8_IS_INTEGER(end) ? V8_INTEGER(end) : 0;
	return tail[v8_string_length(thread, walk, tail[V8_SCOPE_NAME]) ? V8_SCOPE_NAME
									: V8_SCOPE_INFERRED_NAME];
}

/* These two return 1 if there is no room. */
DWPROF_INLINE int v8_add_function(const struct dwprof_thread *thread, struct v8_walk *walk,
				  __u64 shared)
{
	struct v8_function_record *record;
	__u64 name = 0;

	walk->function = (struct v8_function_record){ 0 };
	if (v8_read_object(thread, walk, shared, walk->layout.shared_script) ==
	    walk->layout.shared_type) {
		name = V8_MEMBER(shared_name);
		walk->function.address = shared;
		walk->function.script = v8_number_script(thread, walk, V8_MEMBER(shared_script));
		if (V8_IS_OBJECT(name) &&
		    v8_read_object(thread, walk, name, walk->layout.scope_locals - V8_WORD) ==
			    walk->layout.scope_type)
			name = v8_read_scope(thread, walk, name);
	}
	v8_locate_text(thread, walk, name);
	walk->function.name = walk->text;
	if (!(record = v8_add_record(thread, walk)))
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
	v8_locate_text(thread, walk, V8_MEMBER(script_name));
	walk->script.name = walk->text;
	if (!(record = v8_add_record(thread, walk)))
		return 1;
	*record = walk->script;
	walk->result.script_count++;
	return 0;
}

DWPROF_INLINE void v8_begin_result(struct v8_walk *walk, const struct v8_layout *layout)
{
	walk->result = (struct v8_result){ 0 };
	walk->size = sizeof(walk->result);
	walk->layout = *layout;
	walk->function_count = walk->script_count = 0;
}
