/* Names and lists as JSON. */
#pragma once

#include "core/buffer.h"

/* Adds @name in quotes. What is not harmless text reads back as the \xNN of text_escape(). */
void json_string(struct buffer *to, const char *name);

/* The same with no '<' in it, so that it cannot end a page's script element. */
void json_string_for_page(struct buffer *to, const char *name);

/* Adds the comma that item @index of a list needs, if any. */
static inline void json_separate(struct buffer *to, size_t index)
{
	if (index)
		buffer_u8(to, ',');
}

/* Adds @number as item @index of a list. */
static inline void json_item(struct buffer *to, size_t index, uint64_t number)
{
	json_separate(to, index);
	buffer_decimal(to, number, 0, ' ');
}
