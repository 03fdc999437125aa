#include "annotate/source_file.h"

#include "core/cleanup.h"
#include "core/text.h"
#include "modules/file.h"

#define MAX_FILE_SIZE (256 * MIB)
#define MAX_LINE_SIZE 1000

void source_file_deinit(struct source_file *source)
{
	fclose_cleanup(&source->file);
	buffer_deinit(&source->path);
	free(source->text);
}

/* The files of /proc have no size, and reading some of them blocks or has an effect. */
static bool try_path(struct source_file *source, const char *folder, const char *path)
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
static bool try_packages(struct source_file *source, const char *folder, const char *name,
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
bool source_file_find(struct source_file *source, const struct annotate_options *options,
		      const struct function *function, const char *path)
{
	if (function->language && !strchr(path, '/') &&
	    try_packages(source, options->source_folder ?: ".", function->name, path))
		return true;
	for (const char *rest = path; options->source_folder && *rest;
	     rest = strchrnul(rest + 1, '/')) {
		if (try_path(source, options->source_folder, rest))
			return true;
	}
	return (options->symfs && try_path(source, options->symfs, path)) ||
	       try_path(source, NULL, path);
}

char *source_file_line(struct source_file *source, uint64_t line)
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

bool source_file_read_for_page(const void *options, const struct function *function,
			       uint64_t line_count, struct html_source *text)
{
	CLEANUP(source_file_deinit) struct source_file source = { 0 };
	const char *code;

	if (!source_file_find(&source, options, function, function->file))
		return false;
	text->modified = source.status.st_mtime;
	for (uint64_t line = 1; line <= line_count && (code = source_file_line(&source, line));
	     line++)
		buffer_add(&text->lines, code, strlen(code) + 1);
	return true;
}
