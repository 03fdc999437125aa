/* The section of source lines. */
#include <inttypes.h>

#include "annotate/section.h"
#include "annotate/source_file.h"
#include "core/text.h"

static void add_line(struct annotation *annotation, uint64_t line, char *code,
		     const struct location *location)
{
	section_add_figures(annotation, location);
	buffer_printf(&annotation->document->text, " %7" PRIu64, line);
	if (code && *code) {
		buffer_text(&annotation->document->text, "  ");
		section_add_code(annotation, code);
	}
	section_end_line(annotation, location);
}

static void add_context(struct annotation *annotation, struct source_file *source, uint64_t first,
			uint64_t end)
{
	char *code;

	for (uint64_t line = first; line < end && (code = source_file_line(source, line)); line++)
		add_line(annotation, line, code, NULL);
}

static bool is_newer_than_binary(const struct source_file *source, const struct image *image)
{
	struct stat binary;

	return image && image->fd >= 0 && fstat(image->fd, &binary) == 0 &&
	       source->status.st_mtime > binary.st_mtime;
}

static bool is_newer_than_recording(const struct source_file *source,
				    const struct annotation *annotation)
{
	uint64_t recorded_ns = annotation->options->recorded_ns;

	return annotation->function->language && recorded_ns &&
	       source->status.st_mtime > (time_t)(recorded_ns / NS_PER_S);
}

/*
 * Names such as <lambda> and L:app.lua:7 say little, so the line that begins the function is shown.
 */
static uint64_t add_definition(struct annotation *annotation, struct source_file *source,
			       const struct location *first)
{
	if (!annotation->function->language || !first->start_line ||
	    first->start_line >= first->line)
		return 1;
	add_context(annotation, source, first->start_line, (uint64_t)first->start_line + 1);
	return (uint64_t)first->start_line + 1;
}

static void write_file(struct annotation *annotation, const struct location *first,
		       const struct location *end)
{
	CLEANUP(source_file_deinit) struct source_file source = { 0 };
	struct buffer *text = &annotation->document->text;
	bool is_found =
		source_file_find(&source, annotation->options, annotation->function, first->file);
	uint64_t context = annotation->options->context, next;

	document_end_line(annotation->document, 0);
	section_add_titles(annotation);
	buffer_text(text, "    Line  ");
	text_escape(text, is_found ? buffer_string(&source.path) : first->file);
	document_end_heading(annotation->document);
	if (!is_found)
		document_add_text(
			annotation->document,
			"# That file is not at hand; annotate's --source-dir says where it is.");
	else if (is_newer_than_binary(&source, annotation->image))
		document_add_text(
			annotation->document,
			"# That file is newer than the binary, so its lines may have moved.");
	else if (is_newer_than_recording(&source, annotation))
		document_add_text(
			annotation->document,
			"# That file is newer than the recording, so its lines may have moved.");
	next = add_definition(annotation, &source, first);
	for (const struct location *location = first; location < end; location++) {
		uint64_t start = MAX(next, location->line - MIN(location->line, context));

		if (is_found && next > 1 && start > next)
			section_add_gap(annotation);
		add_context(annotation, &source, start, location->line);
		add_line(annotation, location->line, source_file_line(&source, location->line),
			 location);
		next = MIN(location->line + context + 1,
			   location + 1 < end ? location[1].line : UINT64_MAX);
		add_context(annotation, &source, (uint64_t)location->line + 1, next);
	}
}

void section_write_source(struct annotation *annotation)
{
	const struct location *first = annotation->locations.lines.items;
	const struct location *end = first + annotation->locations.lines.count;

	if (!first->file) {
		document_add_text(
			annotation->document,
			"\n# No source lines: there is no debug information for this code.");
		return;
	}
	while (first < end && first->file) {
		const struct location *next = first;

		while (next < end && next->file == first->file)
			next++;
		write_file(annotation, first, next);
		first = next;
	}
	if (first < end) {
		section_add_figures(annotation, first);
		buffer_text(&annotation->document->text, "       ?  (code of no line)");
		section_end_line(annotation, first);
	}
}
