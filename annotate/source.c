/* The section of source lines. A recording may name any path, so files are opened with care. */
#include <inttypes.h>

#include "annotate/section.h"
#include "core/text.h"
#include "modules/file.h"

#define MAX_FILE_SIZE (256 * MIB)
#define MAX_LINE_SIZE 1000

struct source {
	FILE *file; /* or NULL */
	struct stat status;
	struct buffer path;
	char *text; /* of the line last read */
	size_t capacity;
	uint64_t line;
};

static void source_deinit(struct source *source)
{
	fclose_cleanup(&source->file);
	buffer_deinit(&source->path);
	free(source->text);
}

/* The files of /proc have no size, and reading some of them blocks or has an effect. */
static bool try_path(struct source *source, const char *folder, const char *path)
{
	OWNED(close) int located = -1, fd = -1;

	source->path.size = 0;
	if (folder)
		buffer_printf(&source->path, "%s%s", folder, *path == '/' ? "" : "/");
	buffer_text(&source->path, path);
	located = file_locate(buffer_string(&source->path), &source->status);
	if (located < 0 || !source->status.st_size ||
	    (size_t)source->status.st_size > MAX_FILE_SIZE)
		return false;
	fd = file_reopen(located);
	source->file = fd < 0 ? NULL : fdopen(fd, "r");
	if (source->file)
		take_fd(&fd);
	return source->file;
}

/* Java's classes name only the file, which is in its package's folder: a/b/C.java for a.b.C.f. */
static bool try_packages(struct source *source, const char *folder, const char *name,
			 const char *file)
{
	CLEANUP(buffer_deinit) struct buffer package = { 0 };

	buffer_text(&package, folder);
	for (size_t size; size = strcspn(name, "./"), size && name[size] == '.'; name += size + 1) {
		buffer_printf(&package, "/%.*s", (int)size, name);
		if (try_path(source, buffer_string(&package), file))
			return true;
	}
	return false;
}

/* Under the source folder, the longest ending of the path that is there. */
static bool find_file(struct source *source, const struct annotation *annotation, const char *path)
{
	const struct annotate_options *options = annotation->options;

	if (annotation->function->language && !strchr(path, '/') &&
	    try_packages(source, options->source_folder ?: ".", annotation->function->name, path))
		return true;
	for (const char *rest = path; options->source_folder && rest && *rest;
	     rest = strchr(rest + 1, '/')) {
		if (try_path(source, options->source_folder, rest))
			return true;
	}
	return (options->symfs && try_path(source, options->symfs, path)) ||
	       try_path(source, NULL, path);
}

/* Returns NULL past the end of the file. Lines must be asked for in order. */
static char *read_line(struct source *source, uint64_t line)
{
	ssize_t size = -1;

	for (; source->file && source->line < line; source->line++) {
		size = getline(&source->text, &source->capacity, source->file);
		if (size < 0)
			break;
	}
	if (size < 0)
		return NULL;
	while (size && (source->text[size - 1] == '\n' || source->text[size - 1] == '\r'))
		size--;
	source->text[MIN(size, MAX_LINE_SIZE)] = '\0';
	return source->text + (line == 1 ? text_mark_length(source->text) : 0);
}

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

static void add_context(struct annotation *annotation, struct source *source, uint64_t first,
			uint64_t end)
{
	char *code;

	for (uint64_t line = first; line < end && (code = read_line(source, line)); line++)
		add_line(annotation, line, code, NULL);
}

static bool is_newer_than_binary(const struct source *source, const struct image *image)
{
	struct stat binary;

	return image && image->fd >= 0 && fstat(image->fd, &binary) == 0 &&
	       source->status.st_mtime > binary.st_mtime;
}

static bool is_newer_than_recording(const struct source *source,
				    const struct annotation *annotation)
{
	uint64_t recorded_ns = annotation->options->recorded_ns;

	return annotation->function->language && recorded_ns &&
	       source->status.st_mtime > (time_t)(recorded_ns / NS_PER_S);
}

/* Names such as <lambda> and L:app.lua:7 say little, so the line that begins the function is shown.
 */
static uint64_t add_definition(struct annotation *annotation, struct source *source,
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
	CLEANUP(source_deinit) struct source source = { 0 };
	struct buffer *text = &annotation->document->text;
	bool is_found = find_file(&source, annotation, first->file);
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
		add_line(annotation, location->line, read_line(&source, location->line), location);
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
