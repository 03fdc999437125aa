/* Keeps names that came from a target as text, wherever they are shown. */
#pragma once

#include "core/buffer.h"

/*
 * Adds @name so that it cannot break a line or steer a terminal: control characters, those that
 * reorder text, and bytes that are not UTF-8 become \xNN. All else, backslashes too, is unchanged.
 */
void text_escape(struct buffer *to, const char *name);

/* Adds @word so that a POSIX shell reads it back as that one word. */
void text_quote_for_shell(struct buffer *to, const char *word);

/* Adds the character with that code @point. */
void text_add_utf8(struct buffer *to, uint32_t point);

/* What follows the last slash. */
const char *text_basename(const char *path);

/* Moves @text past its first character, if that is @wanted. */
static inline bool text_take(const char **text, char wanted)
{
	if (**text != wanted)
		return false;
	++*text;
	return true;
}

/* Whether a @list with commas has the first @length bytes of @name, which may hold commas too. */
bool text_list_has(const char *list, const char *name, size_t length);

static inline bool text_starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* The same for any of an array of @prefixes. */
#define TEXT_STARTS_WITH_ANY(text, prefixes) \
	text_starts_with_any(text, prefixes, ARRAY_SIZE(prefixes))

static inline bool text_starts_with_any(const char *text, const char *const *prefixes, size_t count)
{
	while (count && !text_starts_with(text, prefixes[count - 1]))
		count--;
	return count;
}

static inline bool text_ends_with(const char *text, const char *suffix)
{
	size_t length = strlen(text), suffix_length = strlen(suffix);

	return length >= suffix_length &&
	       memcmp(text + length - suffix_length, suffix, suffix_length) == 0;
}

/* The length of the byte-order marks, if any, with which an editor began a file in UTF-8. */
static inline size_t text_mark_length(const char *text)
{
	static const char mark[] = "\xef\xbb\xbf";
	size_t length = 0;

	while (text_starts_with(text + length, mark))
		length += strlen(mark);
	return length;
}

/* The length of @path without what the kernel puts after that of a file that has been unlinked. */
static inline size_t text_path_length(const char *path)
{
	static const char deleted[] = " (deleted)";

	return strlen(path) - (text_ends_with(path, deleted) ? strlen(deleted) : 0);
}
