/* Lines of text, each with its share of the samples, from which the browser picks a colour. */
#pragma once

#include "core/buffer.h"

struct document_line {
	size_t start; /* of a string in the document's text */
	double percent;
	bool is_heading;
};

/* All zeros is an empty document. A writer adds escaped text to @text, and then ends the line. */
struct document {
	struct buffer text;
	VECTOR(struct document_line) lines;
	size_t ended; /* how much of the text is in lines */
};

/* Without memory these mark the text as failed. */
void document_end_line(struct document *document, double percent);
void document_end_heading(struct document *document);

/* Adds each line of @text, escaped. */
void document_add_text(struct document *document, const char *text);

static inline const char *document_line_text(const struct document *document, size_t line)
{
	return (const char *)document->text.bytes + document->lines.items[line].start;
}

void document_deinit(struct document *document);
