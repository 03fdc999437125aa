/* The flags of `dwprof record` that split a recording into several files. */
#include <ctype.h>

#include "cli/record/request.h"

enum {
	OPTION_SWITCH_OUTPUT = 0x300,
	OPTION_SWITCH_MAX_FILES,
};

static const struct argp_option option_list[] = {
	{ .doc = "Several files:", .group = 5 },
	{ "switch-output", OPTION_SWITCH_OUTPUT, "WHEN", OPTION_ARG_OPTIONAL,
	  "Rename the file to FILE.TIMESTAMP and begin another: after a time (30s, 5m, 1h, 1d), at "
	  "a size (500K, 10M, 1G), or at SIGUSR2 (signal, the default)" },
	{ "switch-max-files", OPTION_SWITCH_MAX_FILES, "N", 0, "Keep only the N newest files" },
	{ 0 },
};

/* The units are perf's. */
static bool parse_when(const char *text, struct rotation_options *options)
{
	static const struct {
		char letter;
		bool is_time;
		uint64_t factor;
	} units[] = {
		{ 'B', false, 1 },
		{ 'K', false, KIB },
		{ 'M', false, MIB },
		{ 'G', false, KIB * MIB },
		{ 's', true, NS_PER_S },
		{ 'm', true, 60 * NS_PER_S },
		{ 'h', true, 3600 * NS_PER_S },
		{ 'd', true, 86400 * NS_PER_S },
	};
	char *unit;
	uint64_t count = strtoull(text, &unit, 10);

	if (strcmp(text, "signal") == 0) {
		options->on_signal = true;
		return true;
	}
	if (!isdigit((unsigned char)text[0]) || !count || strlen(unit) != 1)
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(units); i++) {
		if (*unit != units[i].letter || count > INT64_MAX / units[i].factor)
			continue;
		*(units[i].is_time ? &options->interval_ns : &options->size_bytes) =
			count * units[i].factor;
		return true;
	}
	return false;
}

bool rotation_parse_size(const char *text, uint64_t *bytes)
{
	struct rotation_options options = { 0 };

	parse_when(text, &options);
	*bytes = options.size_bytes;
	return *bytes;
}

/* The value may be left out, so the next word is taken only if it looks like one. */
static const char *take_next_word(struct argp_state *state)
{
	const char *word = state->next < state->argc ? state->argv[state->next] : "";

	if (!isdigit((unsigned char)word[0]) && strcmp(word, "signal") != 0)
		return "signal";
	state->next++;
	return word;
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	struct rotation_options *options = state->input;
	const char *when;

	switch (key) {
	case OPTION_SWITCH_OUTPUT:
		when = value ? value : take_next_word(state);
		if (!parse_when(when, options))
			argp_error(state,
				   "--switch-output takes a time such as 30s or 5m, a size such as "
				   "500K or 10M, or signal; not '%s'",
				   when);
		return 0;
	case OPTION_SWITCH_MAX_FILES:
		options->max_files = cli_number(state, "--switch-max-files", value, 1, INT32_MAX);
		return 0;
	case ARGP_KEY_END:
		if (options->max_files && !rotation_is_wanted(options))
			argp_error(state, "--switch-max-files needs --switch-output");
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

const struct argp rotation_argp = { .options = option_list, .parser = parse_option };
