/* `dwprof report`: aggregates recordings, and writes one view of them. */
#include <sys/ioctl.h>

#include "cli/browser/browser.h"
#include "cli/viewing.h"
#include "report/summary.h"

enum {
	OPTION_STDIO = 0x100,
	OPTION_TUI,
	OPTION_DELIMITER,
	OPTION_ADDRESSES,
	OPTION_CHILDREN,
	OPTION_NO_CHILDREN,
	OPTION_PERCENT_LIMIT,
};

struct request {
	struct viewing viewing;
	int interface; /* OPTION_STDIO or OPTION_TUI, whichever came last; or 0 */
};

static const struct argp_option options[] = {
	{ "stdio", OPTION_STDIO, NULL, 0, "Print the report, even on a terminal" },
	{ "tui", OPTION_TUI, NULL, 0,
	  "Open the browser, or fail; it is the default on a terminal" },
	{ NULL, 'd', "FILE,...", 0, "The same as --dsos" },
	{ "show-nr-samples", 'n', NULL, 0, "Add a column with the number of samples" },
	{ NULL, 0, NULL, 0, "For folded and stacks:", 4 },
	{ "delimiter", OPTION_DELIMITER, NULL, 0, "Mark where a stack enters the kernel" },
	{ "addresses", OPTION_ADDRESSES, NULL, 0, "Tell frames apart by their addresses" },
	{ NULL, 0, NULL, 0,
	  "Any of these lists every row as perf does, in place of the overview:", 3 },
	{ "children", OPTION_CHILDREN, NULL, 0,
	  "Order by cost with callees, and show the callees" },
	{ "no-children", OPTION_NO_CHILDREN, NULL, 0, "Order by own cost, and show the callers" },
	{ "sort", 's', "KEYS", 0,
	  "Make rows by these of comm, pid, tid, cgroup, dso, symbol and srcline "
	  "(default: comm,dso,symbol)" },
	{ "call-graph", 'g', "STYLE", OPTION_ARG_OPTIONAL,
	  "A list of: graph, fractal or none; the least percentage; caller or callee; function or "
	  "srcline; percent, period or count (default: graph,0.5)" },
	{ "inverted", 'G', NULL, 0, "The same as -g caller" },
	{ "percent-limit", OPTION_PERCENT_LIMIT, "PERCENT", 0,
	  "Hide the rows and branches under PERCENT" },
	{ 0 },
};

/* perf also takes the value of -g from the next word, unless that is an option. */
static const char *optional_value(struct argp_state *state, const char *value)
{
	if (value)
		return value;
	if (state->next < state->argc && state->argv[state->next][0] != '-')
		return state->argv[state->next++];
	return "";
}

static error_t parse_row_option(int key, const char *value, struct argp_state *state,
				struct view_options *view)
{
	switch (key) {
	case OPTION_CHILDREN:
	case OPTION_NO_CHILDREN:
		view->children = key == OPTION_CHILDREN;
		break;
	case 's':
		cli_check_usage(state, sort_order_parse(value, &view->order));
		break;
	case 'g':
		cli_check_usage(state,
				graph_style_parse(optional_value(state, value), &view->graph));
		break;
	case 'G':
		view->graph.order = GRAPH_ORDER_CALLER;
		break;
	case OPTION_PERCENT_LIMIT:
		view->percent_limit = cli_percent(state, "--percent-limit", value);
		view->graph.min_percent = view->percent_limit;
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	view->overview = false;
	return 0;
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	struct request *request = state->input;
	struct viewing *viewing = &request->viewing;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = viewing;
		return 0;
	case OPTION_STDIO:
	case OPTION_TUI:
		request->interface = key;
		return 0;
	case ARGP_KEY_END:
		if (request->interface == OPTION_TUI && (viewing->format || viewing->has_output))
			argp_error(state, "--tui cannot be given with -o or --format");
		return 0;
	case 'd':
		viewing->replay.filter.dsos = value;
		return 0;
	case 'n':
		viewing->options.show_samples = true;
		return 0;
	case OPTION_DELIMITER:
		viewing->options.delimiter = true;
		return 0;
	case OPTION_ADDRESSES:
		viewing->options.addresses = true;
		return 0;
	default:
		return parse_row_option(key, value, state, &viewing->options);
	}
}

static const struct argp argp = {
	.options = options,
	.parser = parse_option,
	.children = viewing_input_options,
	.doc = "Show where the time went: on a terminal in a browser, where ? lists the keys, and "
	       "elsewhere as the hottest functions and a call tree.\v"
	       "Formats: text, folded, stacks, html, svg, pprof, firefox and speedscope.\n\n"
	       "Examples:\n"
	       "  dwprof report --no-children --percent-limit 2\n"
	       "  dwprof report --sort pid,dso -g none\n"
	       "  dwprof report --focus '^malloc$' -o flames.html",
};

static struct error *browse(const struct viewing *viewing)
{
	const struct summary *summary = summary_of(viewing->summary);
	struct browser_subject subject = { .profile = viewing->view.profile,
					   .options = &viewing->options,
					   .title = viewing->view.title,
					   .symfs = viewing->replay.symfs,
					   .summary = viewing->summary,
					   .lacks_stack_ends = summary->header.lacks_stack_ends,
					   .duration_ns = summary_duration_ns(summary),
					   .lost = summary->losses[LOSS_SAMPLES] };
	struct error *error;

	TRY(browser_open(NULL));
	error = browser_run(&subject, NULL);
	browser_close();
	return error;
}

static size_t screen_height(void)
{
	struct winsize size;

	return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 ? size.ws_row : 0;
}

static struct error *report(struct request *request)
{
	struct viewing *viewing = &request->viewing;
	bool has_browser = request->interface == OPTION_TUI;

	if (has_browser)
		TRY(browser_check());
	else if (!request->interface && !viewing->format && !viewing->has_output)
		has_browser = browser_is_usable();
	if (!viewing->output_path)
		viewing->options.screen_height = screen_height();
	TRY(viewing_load(viewing));
	return has_browser ? browse(viewing) : viewing_write(viewing);
}

int report_main(int argc, char **argv)
{
	struct request request = { VIEWING_INIT(view_formats) };
	int status;

	cli_parse(&argp, argc, argv, &request);
	status = cli_exit_status(report(&request));
	viewing_deinit(&request.viewing);
	return status;
}
