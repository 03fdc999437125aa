/* Reads V8's strings, which may be trees of pieces, with characters of one byte or of two. */
#pragma once

#include "runtimes/v8/heap.h"

/* Characters in Latin-1 or in UTF-16. */
struct v8_text {
	const uint8_t *bytes;
	size_t size;
	unsigned width;
};

/* Adds it as UTF-8. A NUL, which no name can hold, becomes U+FFFD, as does half a pair. */
void v8_text_to_utf8(struct v8_text text, struct buffer *to);

struct v8_text_sink {
	/* Returns false to give up. */
	bool (*take)(struct v8_text_sink *sink, struct v8_text text);
};

/* Gives the first @length characters of @string to @sink, and returns whether that was done. */
bool v8_string_read(struct v8_heap *heap, uint64_t string, uint32_t length,
		    struct v8_text_sink *sink);

/* For any word; 0 unless it is a string. */
uint32_t v8_string_length_of(struct v8_heap *heap, uint64_t string);
