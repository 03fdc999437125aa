#include "cli/reading.h"

enum {
	OPTION_MAX_STACK = 0x1000,
	OPTION_SYMFS,
	OPTION_INLINE,
	OPTION_NO_INLINE,
	OPTION_DEMANGLE,
	OPTION_NO_DEMANGLE,
};

static const struct argp_option file_options[] = {
	{ "input", 'i', "FILE", 0,
	  "Read FILE, or standard input for - (default: dwprof.data, or else perf.data)" },
	{ "force", 'f', NULL, 0, "Read a file that another user owns, as dwprof always does" },
	{ 0 },
};

static error_t parse_file_option(int key, char *value, struct argp_state *state)
{
	struct replay_options *options = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		options->notes = &cli_notes;
		return 0;
	case 'i':
		if (options->path)
			argp_error(state, "-i can be given only once");
		options->path = value;
		return 0;
	case 'f':
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp file_argp = { .options = file_options, .parser = parse_file_option };
const struct argp_child reading_file_options[] = { { .argp = &file_argp }, { 0 } };

static const struct argp_option stack_options[] = {
	{ "max-stack", OPTION_MAX_STACK, "N", 0, "Keep only the N innermost frames of each stack" },
	{ "symfs", OPTION_SYMFS, "DIR", 0, "Look for binaries under DIR first" },
	{ "no-inline", OPTION_NO_INLINE, NULL, 0, "Leave out inlined functions" },
	{ "inline", OPTION_INLINE, NULL, OPTION_HIDDEN },
	{ "no-demangle", OPTION_NO_DEMANGLE, NULL, 0, "Show names as the binary spells them" },
	{ "demangle", OPTION_DEMANGLE, NULL, OPTION_HIDDEN },
	{ 0 },
};

static error_t parse_stack_option(int key, char *value, struct argp_state *state)
{
	struct replay_options *options = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = options;
		options->demangle = true;
		options->source_lines = true;
		return 0;
	case OPTION_MAX_STACK:
		options->max_stack = cli_number(state, "--max-stack", value, 1, STACK_MAX_DEPTH);
		return 0;
	case OPTION_SYMFS:
		options->symfs = value;
		return 0;
	case OPTION_INLINE:
	case OPTION_NO_INLINE:
		options->source_lines = key == OPTION_INLINE;
		return 0;
	case OPTION_DEMANGLE:
	case OPTION_NO_DEMANGLE:
		options->demangle = key == OPTION_DEMANGLE;
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp stack_argp = {
	.options = stack_options,
	.parser = parse_stack_option,
	.children = reading_file_options,
};
const struct argp_child reading_stack_options[] = { { .argp = &stack_argp }, { 0 } };
