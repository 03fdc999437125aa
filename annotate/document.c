#include "annotate/document.h"

#include "core/cleanup.h"
#include "core/text.h"

static void end_line(struct document *document, struct document_line line)
{
	line.start = document->ended;
	buffer_u8(&document->text, '\0');
	if (document->text.failed || !vector_push(&document->lines, line))
		document->text.failed = true;
	document->ended = document->text.size;
}

void document_end_line(struct document *document, double percent)
{
	end_line(document, (struct document_line){ .percent = percent });
}

void document_end_heading(struct document *document)
{
	end_line(document, (struct document_line){ .is_heading = true });
}

void document_add_text(struct document *document, const char *text)
{
	OWNED(free) char *copy = strdup(text);

	document->text.failed |= !copy;
	for (char *rest = copy; rest && *rest;) {
		text_escape(&document->text, strsep(&rest, "\n"));
		document_end_line(document, 0);
	}
}

void document_deinit(struct document *document)
{
	buffer_deinit(&document->text);
	vector_deinit(&document->lines);
}
