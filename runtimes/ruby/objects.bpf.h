/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The memory of Ruby's walker, and how it reads strings, arrays and symbols into its result. */
#pragma once

#include "bpf/walker_tools.h"
#include "runtimes/ruby/walker.h"

#define RUBY_SLOTS 256

/* From symbol.c: the names are in chunks of so many IDs, with a string and a symbol for each. */
#define RUBY_IDS_PER_CHUNK 512
#define RUBY_WORDS_PER_ID 2

/* What the next step does for the control frame that is being read. */
enum ruby_stage {
	RUBY_READ_FRAME,
	RUBY_LEAVE_BLOCK,
	RUBY_READ_METHOD,
	RUBY_READ_CLASS,
	RUBY_READ_VARIABLE,
	RUBY_ADD_FUNCTION,
};

/* What it takes to add another call of a function. */
struct ruby_seen_function {
	__u64 iseq, method;
	__u64 code, lines, line_index;
	__u32 words, line_count, first_line, number;
};

/* The text of a path, or of a class's name. */
struct ruby_seen_text {
	__u64 object;
	__u32 number, is_singleton;
};

struct ruby_walk {
	struct ruby_head head;
	__u8 entries[RUBY_MAX_ENTRY_BYTES];
	__u64 size; /* of the entries so far */
	struct ruby_description build;
	__u64 vm, names, stack_start, stack_size;

	/* The search for the thread. */
	__u64 node, ractor, own_thread, vm_stack;
	__u64 ractor_link, ractor_threads; /* offsets, which the main ractor's links tell */

	__u32 stage, call_count, function_count, text_count;
	__u64 path_id; /* of __classpath__, once it has been met */

	/* Of the control frame that is being read. */
	__u64 frame, pc, iseq, environment, method, definition, owner, class;
	__u64 variables, variables_left, shapes, shape;
	__u32 is_entered, type;
	struct ruby_names texts;

	__u64 word, words[WALKER_STRUCT_WORDS];

	/* Hash tables, with a bit for each slot that this sample has filled. */
	__u64 has_function[RUBY_SLOTS / 64], has_text[RUBY_SLOTS / 64];
	struct ruby_seen_function functions[RUBY_SLOTS];
	struct ruby_seen_text seen_texts[RUBY_SLOTS];

	/* Guesses. They are never cleared, so each is checked. */
	__u64 thread_by_pointer[RUBY_SLOTS];
};

/* Gives its first word, which is its flags. A read that fails is slow, and nil is no address. */
DWPROF_INLINE __u64 ruby_read_object(const struct dwprof_thread *thread, struct ruby_walk *walk,
				     __u64 object)
{
	if (object <= WALKER_MAX_STRUCT)
		return 0;
	WALKER_READ_STRUCT(object, RUBY_OBJECT_SIZE);
	return walk->words[0];
}

DWPROF_INLINE __u64 ruby_slot_of(__u64 address)
{
	__u64 hash = address * 0x9e3779b97f4a7c15ULL >> 40;

	DWPROF_OPAQUE(hash);
	return hash % RUBY_SLOTS;
}

DWPROF_INLINE int ruby_is_filled(const __u64 *bits, __u64 slot)
{
	return bits[slot / 64] >> slot % 64 & 1;
}

DWPROF_INLINE void ruby_fill(__u64 *bits, __u64 slot)
{
	bits[slot / 64] |= 1ULL << slot % 64;
}

/* Gives 0 if @array is none. */
DWPROF_SHARED(ruby_array_item, struct ruby_walk, walk, array, index)
{
	const __u64 flags = ruby_read_object(thread, walk, array);
	const __u64 items = flags & RUBY_ARRAY_IS_EMBEDDED ? array + WALKER_OFFSET(array_embedded)
							   : WALKER_MEMBER(array_pointer);

	if ((flags & RUBY_TYPE_MASK) != RUBY_TYPE_ARRAY)
		return 0;
	return WALKER_WORD(items + index * sizeof(__u64));
}

/* Gives the string that is the name of @id, or 0. */
DWPROF_INLINE __u64 ruby_name_of(const struct dwprof_thread *thread, struct ruby_walk *walk,
				 __u64 id)
{
	const __u64 serial = id > WALKER_OFFSET(last_operator_id) ? id >> RUBY_ID_SCOPE_BITS : id;
	const __u64 chunk = ruby_array_item(thread, walk, walk->names, serial / RUBY_IDS_PER_CHUNK);

	return ruby_array_item(thread, walk, chunk,
			       serial % RUBY_IDS_PER_CHUNK * RUBY_WORDS_PER_ID);
}

/* Gives the length of @string, or 0 if it is none. Leaves its bytes' address in the walk's word. */
DWPROF_INLINE __u64 ruby_read_string(const struct dwprof_thread *thread, struct ruby_walk *walk,
				     __u64 string)
{
	const __u64 flags = ruby_read_object(thread, walk, string);

	if ((flags & RUBY_TYPE_MASK) != RUBY_TYPE_STRING)
		return 0;
	if (flags & RUBY_STRING_IS_APART) {
		walk->word = WALKER_MEMBER(string_pointer);
		return WALKER_MEMBER(string_length);
	}
	walk->word = string + WALKER_OFFSET(string_embedded);
	if (WALKER_OFFSET(string_length_shift))
		return flags >> WALKER_OFFSET(string_length_shift) % 64 & RUBY_EMBEDDED_LENGTH_MASK;
	return WALKER_MEMBER(string_length);
}

/* The caller has made sure of the room. */
DWPROF_INLINE struct ruby_entry *ruby_add(struct ruby_walk *walk, struct ruby_entry entry)
{
	__u64 size = walk->size;

	DWPROF_OPAQUE(size);
	if (size > RUBY_MAX_ENTRY_BYTES - sizeof(entry))
		return 0;
	*(struct ruby_entry *)(walk->entries + size) = entry;
	walk->size = size + sizeof(entry);
	return (struct ruby_entry *)(walk->entries + size);
}

/* Gives the number of the text. */
DWPROF_SHARED(ruby_add_text, struct ruby_walk, walk, string)
{
	__u64 size = ruby_read_string(thread, walk, string);
	struct ruby_entry *entry;

	size = size < RUBY_MAX_TEXT ? size : RUBY_MAX_TEXT;
	DWPROF_OPAQUE(size);
	if (!size || size > RUBY_MAX_TEXT)
		return 0;
	entry = ruby_add(walk, (struct ruby_entry){ .kind = RUBY_ENTRY_TEXT, .value = size });
	if (!entry)
		return 0;
	dwprof_read(thread, walk->word, entry + 1, size);
	if (!*(__u8 *)(entry + 1)) {
		entry->kind = RUBY_ENTRY_ABSENT_TEXT;
		*(__u64 *)(entry + 1) = walk->word;
		size = sizeof(__u64);
	}
	walk->size += (size + 7) & ~7ULL;
	return ++walk->text_count;
}

DWPROF_INLINE const struct ruby_seen_text *ruby_recall_text(struct ruby_walk *walk, __u64 object)
{
	const __u64 slot = ruby_slot_of(object);

	if (ruby_is_filled(walk->has_text, slot) && walk->seen_texts[slot].object == object)
		return &walk->seen_texts[slot];
	return 0;
}

DWPROF_INLINE void ruby_keep_text(struct ruby_walk *walk, struct ruby_seen_text text)
{
	const __u64 slot = ruby_slot_of(text.object);

	ruby_fill(walk->has_text, slot);
	walk->seen_texts[slot] = text;
}
