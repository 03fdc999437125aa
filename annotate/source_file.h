/* Finds and reads source files. A recording may name any path, so they are opened with care. */
#pragma once

#include <stdio.h>
#include <sys/stat.h>

#include "annotate/options.h"
#include "report/html_options.h"

/* All zeros is a file that was not found. */
struct source_file {
	FILE *file; /* or NULL */
	struct stat status;
	struct buffer path;
	char *text; /* of the line last read */
	size_t capacity;
	uint64_t line;
};

/* Opens the file that the recording calls @path, in which @function has lines. */
bool source_file_find(struct source_file *source, const struct annotate_options *options,
		      const struct function *function, const char *path);

/* Returns NULL past the end of the file. Lines must be asked for in order. */
char *source_file_line(struct source_file *source, uint64_t line);
void source_file_deinit(struct source_file *source);

/* The read_source() of struct html_options. @options is a struct annotate_options. */
bool source_file_read_for_page(const void *options, const struct function *function,
			       uint64_t line_count, struct html_source *text);
