/* What the page needs to be told, since this folder knows no runtime and opens no file. */
#pragma once

#include <time.h>

#include "core/buffer.h"
#include "report/functions.h"

/* The first lines of a source file. */
struct html_source {
	struct buffer lines; /* each ends with a NUL */
	time_t modified;
};

/* All zeros makes a page without source text. */
struct html_options {
	bool is_excerpt; /* --time has left out a part of the recording */

	/* May be NULL, and so may its result. */
	const char *(*language_name)(uint8_t number);

	/* Reads up to @line_count lines of @function's file. Returns false if it is not at hand. */
	bool (*read_source)(const void *context, const struct function *function,
			    uint64_t line_count, struct html_source *source);
	const void *source_context;
};
