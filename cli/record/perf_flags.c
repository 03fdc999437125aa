/* The flags of `perf record` that ask for what dwprof does anyway, or for what it cannot do. */
#include <strings.h>

#include "cli/record/request.h"

#define MAX_ZSTD_LEVEL 22

#define REFUSED(name, key)                                                                      \
	{                                                                                       \
		name, key, "VALUE", OPTION_HIDDEN | OPTION_ARG_OPTIONAL, .group = GROUP_REFUSED \
	}

enum {
	GROUP_REFUSED = 1,
	OPTION_ANYWAY = 0x200,
	OPTION_PROC_MAP_TIMEOUT,
};

/*
 * argp refuses any other flag by the name that it was given. Those with a letter are listed, so
 * that the message can also give the long name, and say that the flag is perf's.
 */
static const struct argp_option options[] = {
	{ NULL, 'g', NULL, OPTION_HIDDEN },
	{ "compression-level", 'z', "LEVEL", OPTION_HIDDEN | OPTION_ARG_OPTIONAL },
	{ "clockid", 'k', "CLOCK", OPTION_HIDDEN },
	{ "period", 'P', NULL, OPTION_HIDDEN },
	{ "timestamp", 'T', NULL, OPTION_HIDDEN },
	{ "no-buildid-cache", 'N', NULL, OPTION_HIDDEN },
	{ "no-buildid", 'B', NULL, OPTION_HIDDEN },
	{ "raw-samples", 'R', NULL, OPTION_HIDDEN },
	{ "proc-map-timeout", OPTION_PROC_MAP_TIMEOUT, "MS", OPTION_HIDDEN },
	{ "sample-cpu", OPTION_ANYWAY, NULL, OPTION_HIDDEN },
	{ "all-cgroups", OPTION_ANYWAY, NULL, OPTION_HIDDEN },
	{ "buildid-mmap", OPTION_ANYWAY, NULL, OPTION_HIDDEN },
	REFUSED("branch-any", 'b'),
	REFUSED("data", 'd'),
	REFUSED("intr-regs", 'I'),
	REFUSED("branch-filter", 'j'),
	REFUSED("no-samples", 'n'),
	REFUSED("realtime", 'r'),
	REFUSED("stat", 's'),
	REFUSED("snapshot", 'S'),
	REFUSED("uid", 'u'),
	REFUSED("weight", 'W'),
	{ 0 },
};

static bool is_monotonic(const char *clock)
{
	static const char *const names[] = { "mono", "monotonic", "CLOCK_MONOTONIC", "1" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		if (strcasecmp(clock, names[i]) == 0)
			return true;
	}
	return false;
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	if (key == 'z' && value)
		cli_number(state, "-z", value, 1, MAX_ZSTD_LEVEL);
	if (key == OPTION_PROC_MAP_TIMEOUT)
		cli_number(state, "--proc-map-timeout", value, 0, UINT32_MAX);
	if (key == 'k' && !is_monotonic(value))
		argp_error(state, "-k takes only mono, the clock of every recording, not '%s'",
			   value);
	for (const struct argp_option *option = options; option->key; option++) {
		if (option->key != key)
			continue;
		if (option->group == GROUP_REFUSED)
			argp_error(state, "perf's -%c (--%s) is not supported", key, option->name);
		return 0;
	}
	return ARGP_ERR_UNKNOWN;
}

const struct argp perf_flags_argp = { .options = options, .parser = parse_option };
