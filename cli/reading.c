#include "cli/reading.h"
#include "cli/languages.h"

#include <errno.h>
#include <signal.h>

enum {
	OPTION_MAX_STACK = 0x1000,
	OPTION_SKIP,
	OPTION_INLINE,
	OPTION_NO_INLINE,
	OPTION_DEMANGLE,
	OPTION_NO_DEMANGLE,
	OPTION_PROGUARD,
};

#define INPUT_HELP "Read FILE, or standard input for - (default: dwprof.data, or else perf.data)"
#define FORCE_HELP "Read a file that another user owns, as dwprof always does"

static const struct argp_option file_options[] = {
	{ "input", 'i', "FILE", 0, INPUT_HELP },
	{ "force", 'f', NULL, 0, FORCE_HELP },
	{ 0 },
};

static const struct argp_option files_options[] = {
	{ "input", 'i', "FILE", 0, INPUT_HELP "; give it again to read several" },
	{ "force", 'f', NULL, 0, FORCE_HELP },
	{ 0 },
};

/* The only file that a reader maps is a perf.data. */
static void fail_on_truncation(int number)
{
	static const char message[] =
		"dwprof: the recording was truncated, or its disk failed, while it was being read\n";

	(void)!write(STDERR_FILENO, message, sizeof(message) - 1);
	_exit(EXIT_FAILURE);
}

static void set_defaults(struct replay_options *options)
{
	options->notes = &cli_notes;
	options->may_map = signal(SIGBUS, fail_on_truncation) != SIG_ERR;
}

static error_t parse_common_option(int key, const char *value, const struct argp_state *state)
{
	if (key == ARGP_KEY_ARG)
		argp_error(state, "unexpected argument '%s': a recording is named with -i", value);
	return key == 'f' ? 0 : ARGP_ERR_UNKNOWN;
}

static error_t parse_file_option(int key, char *value, struct argp_state *state)
{
	struct replay_options *options = state->input;

	if (key == ARGP_KEY_INIT)
		set_defaults(options);
	if (key != 'i')
		return parse_common_option(key, value, state);
	if (options->path)
		argp_error(state, "-i can be given only once");
	options->path = value;
	return 0;
}

static error_t parse_files_option(int key, char *value, struct argp_state *state)
{
	struct reading_paths *paths = state->input;

	if (key != 'i')
		return parse_common_option(key, value, state);
	return vector_push(paths, value) ? 0 : ENOMEM;
}

const struct argp reading_file_argp = { .options = file_options, .parser = parse_file_option };
const struct argp reading_files_argp = { .options = files_options, .parser = parse_files_option };

static const struct argp_option filter_options[] = {
	{ "comms", 'c', "NAME,...", 0, "Of threads with these names" },
	{ "pid", CLI_FIELD(struct filter_options, pids), "PID,...", 0, "Of these processes" },
	{ "tid", CLI_FIELD(struct filter_options, tids), "TID,...", 0, "Of these threads" },
	{ "cpu", 'C', "CPU,...", 0, "On these CPUs, such as 0,4-7" },
	{ "dsos", CLI_FIELD(struct filter_options, dsos), "FILE,...", 0,
	  "Whose innermost frame is in one of these modules" },
	{ "event", CLI_FIELD(struct filter_options, events), "NAME,...", 0, "Of these events" },
	{ "time", CLI_FIELD(struct filter_options, times), "SPAN", 0,
	  "Within START,STOP in seconds, as script prints them; or a share of the recording, such "
	  "as 10%/2 (the second tenth) or 0%-25%" },
	{ "min-block", CLI_FIELD(struct filter_options, min_length), "TIME", 0,
	  "Of single waits or calls of at least this length; in microseconds, or such as 10ms" },
	{ "max-block", CLI_FIELD(struct filter_options, max_length), "TIME", 0,
	  "Of single waits or calls of at most this length" },
	{ "locks", CLI_FIELD(struct filter_options, locks), "NAME,...", 0,
	  "Of waits for these locks, by their variables' names or their addresses" },
	{ 0 },
};

static error_t parse_filter_option(int key, char *value, struct argp_state *state)
{
	struct filter_options *filter = state->input;

	if (key == 'c')
		filter->comms = value;
	else if (key == 'C')
		filter->cpus = value;
	else if (cli_set_field(key, value, state))
		return ARGP_ERR_UNKNOWN;
	cli_check_usage(state, filter_check(filter));
	return 0;
}

static const struct argp filter_argp = { .options = filter_options, .parser = parse_filter_option };

static const struct argp_option stack_options[] = {
	{ "max-stack", OPTION_MAX_STACK, "N", 0, "Keep only the N innermost frames of each stack" },
	{ "skip", OPTION_SKIP, "N", 0, "Drop the N innermost frames first" },
	{ "kallsyms", CLI_FIELD(struct replay_options, kallsyms_path), "FILE", 0,
	  "Name the kernel's functions from FILE" },
	{ "symfs", CLI_FIELD(struct replay_options, symfs), "DIR", 0,
	  "Look for binaries under DIR first" },
	{ "proguard-mapping", OPTION_PROGUARD, "FILE", 0,
	  "Give Java methods their original names, from the mapping.txt of R8 or ProGuard" },
	{ "proguard-mapping-file", 0, NULL, OPTION_ALIAS | OPTION_HIDDEN },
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
		state->child_inputs[0] = &options->filter;
		state->child_inputs[1] = &options->languages;
		set_defaults(options);
		options->demangle = true;
		options->source_lines = true;
		return 0;
	case OPTION_MAX_STACK:
		options->max_stack = cli_number(state, "--max-stack", value, 1, STACK_MAX_DEPTH);
		return 0;
	case OPTION_SKIP:
		options->filter.skip = cli_number(state, "--skip", value, 0, STACK_MAX_DEPTH);
		return 0;
	case OPTION_PROGUARD:
		if (options->proguard.count == PROGUARD_MAX_FILES)
			argp_error(state, "--proguard-mapping can be given at most %d times",
				   PROGUARD_MAX_FILES);
		options->proguard.items[options->proguard.count++] = value;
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
		return cli_set_field(key, value, state);
	}
}

static const struct argp_child stack_children[] = {
	{ .argp = &filter_argp, .header = "Keep only the samples:", .group = 1 },
	{ .argp = &languages_argp },
	{ 0 },
};

const struct argp reading_stack_argp = {
	.options = stack_options,
	.parser = parse_stack_option,
	.children = stack_children,
};
