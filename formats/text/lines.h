/* The lines of a text file in UTF-8, whatever its line ends, and also if it was saved as UTF-16. */
#pragma once

#include "core/stream.h"

#define LINE_MAX_SIZE (64 * MIB)

enum text_encoding {
	ENCODING_UTF8, /* or any other in which ASCII is itself */
	ENCODING_UTF16_LITTLE,
	ENCODING_UTF16_BIG,
};

/* All zeros but for @input is one at the start. */
struct text_lines {
	struct input *input;
	uint64_t number; /* of the last line given, from 1 */
	enum text_encoding encoding;
	bool is_after_return;
	struct buffer line;
};

enum text_encoding text_lines_encoding(struct cursor start);

/* Gives a line without its end or trailing blanks, or NULL. */
MUST_CHECK struct error *text_lines_next(struct text_lines *lines, const char **line);
void text_lines_deinit(struct text_lines *lines);
