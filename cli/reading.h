/* The options of every command that reads a recording. */
#pragma once

#include "cli/cli.h"
#include "pipeline/replay/replay.h"

/*
 * Children for a command's parser, whose input is a struct replay_options. The first has -i and -f.
 * The second has the filters and the options about stacks and names, and sets their defaults;
 * --no-inline clears source_lines.
 */
extern const struct argp reading_file_argp, reading_stack_argp;

struct reading_paths {
	const char **items;
	size_t count; /* none means the default */
	size_t capacity;
};

/* -f, and any number of -i. Its input is a struct reading_paths. */
extern const struct argp reading_files_argp;

/* As replay_run(), with a status line on a terminal. @sink must print nothing meanwhile. */
MUST_CHECK struct error *reading_progress_run(const struct replay_options *options,
					      struct catalog *catalog, struct stage *sink);
