/* `dwprof diff`: what changed between two recordings. */
#include <errno.h>

#include "cli/viewing.h"
#include "report/comparison.h"

#define DEFAULT_PERCENT_LIMIT 0.1

enum {
	OPTION_CHILDREN = 0x100,
	OPTION_NO_CHILDREN,
	OPTION_ORDER,
	OPTION_PERCENT_LIMIT,
};

struct request {
	struct viewing viewing;
	const char *table_option; /* the last one given that only the table can obey, or NULL */
};

/* As in perf, -c, -C and -o are not what they are in report. These hide the shared ones. */
static const struct argp_option options[] = {
	{ "compute", 'c', "METHOD", 0,
	  "Add a column, and order by it: delta or delta-abs (of the shares), ratio, or "
	  "wdiff:N,N" },
	{ "order", OPTION_ORDER, "COLUMN", 0,
	  "Order by the old cost (0), or by the change (1, the default)" },
	{ NULL, 'o', "FILE|COLUMN", 0, "The same as --output, or with a number as --order" },
	{ NULL, 'C', "NAME,...", 0, "The same as --comms" },
	{ NULL, 'd', "FILE,...", 0, "The same as --dsos" },
	{ "children", OPTION_CHILDREN, NULL, 0, "Compare each function's cost with its callees" },
	{ "no-children", OPTION_NO_CHILDREN, NULL, OPTION_HIDDEN },
	{ "percent-limit", OPTION_PERCENT_LIMIT, "PERCENT", 0,
	  "Hide functions that are under PERCENT in both (default: 0.1)" },
	{ "force", 'f', NULL, OPTION_HIDDEN },
	{ 0 },
};

static void parse_order(struct request *request, const struct argp_state *state, const char *text)
{
	request->viewing.options.by_old_cost = cli_number(state, "--order", text, 0, 1) == 0;
	request->table_option = "--order";
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	struct request *request = state->input;
	struct viewing *viewing = &request->viewing;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = viewing;
		return 0;
	case 'c':
		cli_check_usage(state, measure_parse(value, &viewing->options.measure));
		request->table_option = "--compute";
		return 0;
	case OPTION_ORDER:
		parse_order(request, state, value);
		return 0;
	case 'o':
		if (value[strspn(value, "0123456789")])
			viewing_set_output(viewing, value);
		else
			parse_order(request, state, value);
		return 0;
	case 'C':
	case 'd':
		*(key == 'C' ? &viewing->replay.filter.comms : &viewing->replay.filter.dsos) =
			value;
		cli_check_usage(state, filter_check(&viewing->replay.filter));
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
		viewing_require_text(viewing, state, request->table_option);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp argp = {
	.options = options,
	.parser = parse_option,
	.children = (const struct argp_child[]){ { &viewing_argp }, { 0 } },
	.args_doc = "[OLD NEW]",
	.doc = "Show what changed between two recordings, in time and in shares. By default they are "
	       "dwprof.data.old and dwprof.data.\v"
	       "Formats: text (a table), html, svg (flame graphs coloured by change) and folded.\n\n"
	       "Examples:\n"
	       "  dwprof diff before.data after.data\n"
	       "  dwprof diff before.data after.data -c ratio\n"
	       "  dwprof diff before.data after.data -o change.html",
};

static struct error *run(struct viewing *viewing)
{
	CLEANUP(buffer_deinit) struct buffer lengths = { 0 };

	if (!viewing->paths.count)
		TRY_ALLOC(vector_push(&viewing->paths, REPLAY_DEFAULT_PATH ".old") &&
			  vector_push(&viewing->paths, REPLAY_DEFAULT_PATH));
	TRY(viewing_load(viewing));
	TRY(comparison_choose_events(&viewing->view));
	comparison_explain_lengths(&viewing->view, &lengths);
	TRY_ALLOC(!lengths.failed);
	if (lengths.size)
		notes_add(&cli_notes, "%s", buffer_string(&lengths));
	return viewing_write(viewing);
}

int diff_main(int argc, char **argv)
{
	struct request request = { VIEWING_INIT(view_comparison_formats) };
	struct viewing *viewing = &request.viewing;
	int status;

	viewing->aggregation = (struct profile_options){ .keep_apart = true, .in_time = true };
	viewing->options.children = false;
	viewing->options.percent_limit = DEFAULT_PERCENT_LIMIT;
	cli_parse(&argp, argc, argv, &request);
	status = cli_exit_status(run(viewing));
	viewing_deinit(viewing);
	return status;
}
