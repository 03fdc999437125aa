/* The options of every command that reads a recording. */
#pragma once

#include "cli/cli.h"
#include "pipeline/replay.h"

/*
 * Children for a command's parser, whose first child input must be a struct replay_options. The
 * first has only -i and -f. The second has the filters and the options about stacks and names too,
 * and sets their defaults; --no-inline clears source_lines.
 */
extern const struct argp_child reading_file_options[];
extern const struct argp_child reading_stack_options[];

/* As the second, for a command that names its files in a way of its own. */
extern const struct argp_child reading_options_without_file[];

/* For a parser that takes -i: a word that is no option is wrong usage. */
error_t reading_refuse_argument(const struct argp_state *state, const char *word);

/* Whether the two are one regular file. "-" is standard input for one, and output for the other. */
bool reading_would_overwrite(const char *input_path, const char *output_path);
