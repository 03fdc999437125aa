/* Lines of text, each with how hot it is: printed as they are, or paged through in colour. */
#pragma once

#include "core/buffer.h"

struct sheet_line {
	size_t start; /* of a string in the sheet's text */
	double percent;
	bool is_heading;
};

/* All zeros is an empty sheet. A writer adds escaped text to @text, and then ends the line. */
struct sheet {
	struct buffer text;
	VECTOR(struct sheet_line) lines;
	size_t ended; /* how much of the text is in lines */
};

/* Without memory these mark the text as failed. */
void sheet_end_line(struct sheet *sheet, double percent);
void sheet_end_heading(struct sheet *sheet);

/* Adds each line of @text, escaped. */
void sheet_add_text(struct sheet *sheet, const char *text);

static inline const char *sheet_text_of(const struct sheet *sheet, size_t line)
{
	return (const char *)sheet->text.bytes + sheet->lines.items[line].start;
}

void sheet_deinit(struct sheet *sheet);
