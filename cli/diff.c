/* `dwprof diff`: what changed between two recordings. */
#include <errno.h>

#include "cli/viewing.h"
#include "report/comparison.h"

#define DEFAULT_PERCENT_LIMIT 0.1

enum {
	OPTION_CHILDREN = 0x100,
	OPTION_NO_CHILDREN,
	OPTION_PERCENT_LIMIT,
};

static const struct argp_option options[] = {
	{ "children", OPTION_CHILDREN, NULL, 0, "Compare each function's cost with its callees" },
	{ "no-children", OPTION_NO_CHILDREN, NULL, OPTION_HIDDEN },
	{ "percent-limit", OPTION_PERCENT_LIMIT, "PERCENT", 0,
	  "Hide functions that are under PERCENT in both (default: 0.1)" },
	{ "force", 'f', NULL, OPTION_HIDDEN },
	{ 0 },
};

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	struct viewing *viewing = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = viewing;
		return 0;
	case OPTION_CHILDREN:
	case OPTION_NO_CHILDREN:
		viewing->options.children = key == OPTION_CHILDREN;
		return 0;
	case OPTION_PERCENT_LIMIT:
		viewing->options.percent_limit = cli_percent(state, "--percent-limit", value);
		return 0;
	case 'f':
		return 0;
	case ARGP_KEY_ARG:
		return vector_push(&viewing->paths, value) ? 0 : ENOMEM;
	case ARGP_KEY_END:
		if (viewing->paths.count && viewing->paths.count != 2)
			argp_error(state, "name two recordings, the old and the new");
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp argp = {
	.options = options,
	.parser = parse_option,
	.children = viewing_options,
	.args_doc = "[OLD NEW]",
	.doc = "Show what changed between two recordings, in time and in shares. By default they are "
	       "dwprof.data.old and dwprof.data.\v"
	       "Formats: text (a table), html, svg (flame graphs coloured by change) and folded.\n\n"
	       "Examples:\n"
	       "  dwprof diff before.data after.data\n"
	       "  dwprof diff before.data after.data -o change.html",
};

static struct error *run(struct viewing *viewing)
{
	if (!viewing->paths.count)
		TRY_ALLOC(vector_push(&viewing->paths, REPLAY_DEFAULT_PATH ".old") &&
			  vector_push(&viewing->paths, REPLAY_DEFAULT_PATH));
	TRY(viewing_load(viewing));
	TRY(comparison_choose_events(&viewing->view));
	return viewing_write(viewing);
}

int diff_main(int argc, char **argv)
{
	CLEANUP(viewing_deinit) struct viewing viewing = VIEWING_INIT(view_comparison_formats);

	viewing.aggregation = (struct profile_options){ .keep_apart = true, .in_time = true };
	viewing.options.children = false;
	viewing.options.percent_limit = DEFAULT_PERCENT_LIMIT;
	cli_parse(&argp, argc, argv, &viewing);
	return cli_exit_status(run(&viewing));
}
