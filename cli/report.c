/* `dwprof report`: aggregates recordings, and writes one view of them. */
#include <sys/ioctl.h>

#include "annotate/source_file.h"
#include "cli/browser/browser.h"
#include "cli/viewing.h"
#include "report/summary.h"

enum {
	OPTION_STDIO = 0x100,
	OPTION_TUI,
	OPTION_CHILDREN,
	OPTION_NO_CHILDREN,
	OPTION_PERCENT_LIMIT,
	OPTION_HEADER,
	OPTION_HEADER_ONLY,
	OPTION_SHOW_TOTAL_PERIOD,
	OPTION_HISTOGRAM,
};

struct request {
	struct viewing viewing;
	int interface;		 /* OPTION_STDIO or OPTION_TUI, whichever came last; or 0 */
	const char *fields;	 /* the value of -F, or NULL */
	const char *text_option; /* the last one given that only printed text can obey, or NULL */
	bool is_sorted;
	bool is_header_only;
	bool wants_source;
	struct annotate_options sources;
};

static const struct argp_option options[] = {
	{ "stdio", OPTION_STDIO, NULL, 0, "Print the report, even on a terminal" },
	{ "tui", OPTION_TUI, NULL, 0,
	  "Open the browser, or fail; it is the default on a terminal" },
	{ NULL, 'd', "FILE,...", 0, "The same as --dsos" },
	{ "show-nr-samples", 'n', NULL, 0, "Add a column with the number of samples" },
	{ "show-total-period", OPTION_SHOW_TOTAL_PERIOD, NULL, 0,
	  "Add a column with the sum of the samples' periods" },
	{ "header", OPTION_HEADER, NULL, 0, "Start with comments that describe the recording" },
	{ "header-only", OPTION_HEADER_ONLY, NULL, 0, "Print only those comments" },
	{ "histogram", OPTION_HISTOGRAM, NULL, 0,
	  "Show how the lengths of single waits or calls are spread; with --sort, for each row" },
	{ NULL, 0, NULL, 0, "For html:", 5 },
	{ "source", CLI_FIELD(struct request, wants_source), NULL, 0,
	  "Put the source text around the sampled lines into the page" },
	{ "source-dir", CLI_FIELD(struct request, sources.source_folder), "DIR", 0,
	  "As --source, and look for the files under DIR first" },
	{ NULL, 0, NULL, 0, "For folded and stacks:", 4 },
	{ "delimiter", CLI_FIELD(struct request, viewing.options.delimiter), NULL, 0,
	  "Mark where a stack enters the kernel" },
	{ "addresses", CLI_FIELD(struct request, viewing.options.addresses), NULL, 0,
	  "Tell frames apart by their addresses" },
	{ NULL, 0, NULL, 0,
	  "Any of these lists every row as perf does, in place of the overview:", 3 },
	{ "children", OPTION_CHILDREN, NULL, 0,
	  "Order by cost with callees, and show the callees" },
	{ "no-children", OPTION_NO_CHILDREN, NULL, 0, "Order by own cost, and show the callers" },
	{ "sort", 's', "KEYS", 0,
	  "Make rows by these of " SORT_KEY_NAMES " (default: comm,dso,symbol)" },
	{ "fields", 'F', "LIST", 0,
	  "Show these columns, and order by them: overhead, overhead_children, sample, period and "
	  "the keys of --sort; +LIST adds to the usual ones" },
	{ "symbols", 'S', "NAME,...", 0, "Show only the rows of these functions" },
	{ "field-separator", 't', "TEXT", 0, "Put TEXT between the columns, and do not pad them" },
	{ "quiet", 'q', NULL, 0, "Print no comments, titles or warnings" },
	{ "call-graph", 'g', "STYLE", OPTION_ARG_OPTIONAL,
	  "A list of: graph, fractal, flat, folded or none; the least percentage; caller or "
	  "callee; function or srcline; percent, period or count (default: graph,0.5)" },
	{ "inverted", 'G', NULL, 0, "The same as -g caller" },
	{ "percent-limit", OPTION_PERCENT_LIMIT, "PERCENT", 0,
	  "Hide the rows and branches under PERCENT" },
	{ 0 },
};

static struct error *write_preamble(const struct view *view, struct output *output)
{
	buffer_text(&output->pending, view->preamble);
	return NULL;
}

static const struct view_format preamble_format = { "text", .write = write_preamble,
						    .shows_summary = true };

/* perf also takes the value of -g from the next word, unless that is an option. */
static const char *optional_value(struct argp_state *state, const char *value)
{
	if (value)
		return value;
	if (state->next < state->argc && state->argv[state->next][0] != '-')
		return state->argv[state->next++];
	return "";
}

static error_t parse_row_option(int key, char *value, struct argp_state *state)
{
	struct request *request = state->input;
	struct view_options *view = &request->viewing.options;

	switch (key) {
	case OPTION_CHILDREN:
	case OPTION_NO_CHILDREN:
		view->children = key == OPTION_CHILDREN;
		break;
	case 's':
		cli_check_usage(state, sort_order_parse(value, &view->order));
		request->is_sorted = true;
		break;
	case 'F':
		request->fields = value;
		request->text_option = "--fields";
		break;
	case 'S':
		view->symbols = value;
		break;
	case 't':
		if (!*value || strcmp(value, ".") == 0)
			argp_error(state, "the separator cannot be '%s'", value);
		view->separator = value;
		request->text_option = "--field-separator";
		break;
	case 'q':
		view->quiet = true;
		cli_silence_notes();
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
		return cli_set_field(key, value, state);
	}
	view->overview = false;
	return 0;
}

static void settle_histogram(struct request *request, const struct argp_state *state)
{
	struct sort_order *order = &request->viewing.options.order;

	if (!request->is_sorted)
		order->count = 0;
	if (sort_order_mask(order) & SORT_FRAME_KEYS)
		argp_error(state, "a histogram can be sorted by " SORT_SAMPLE_KEY_NAMES
				  "; choose functions with --focus");
}

static void settle_source(struct request *request, const struct argp_state *state)
{
	struct viewing *viewing = &request->viewing;
	const struct view_format *format = viewing->format;

	if (!request->wants_source && !request->sources.source_folder)
		return;
	if (!format)
		error_free(view_format_for_path(viewing->formats, viewing->output_path, NULL,
						&format));
	if (!format || format->write != html_write)
		argp_error(state, "source text goes only into a page: add -o NAME.html, or see "
				  "`dwprof annotate`");
	request->sources.symfs = viewing->replay.symfs;
	viewing->options.html.read_source = source_file_read_for_page;
	viewing->options.html.source_context = &request->sources;
}

static void settle(struct request *request, const struct argp_state *state)
{
	struct viewing *viewing = &request->viewing;
	struct view_options *view = &viewing->options;

	settle_source(request, state);
	if (request->fields)
		cli_check_usage(state,
				view_choose_columns(view, request->fields, request->is_sorted));
	if (view->graph.shape != GRAPH_TREE)
		request->text_option = view->graph.shape == GRAPH_FLAT ? "-g flat" : "-g folded";
	viewing_require_text(viewing, state, request->text_option);
	viewing_require_text(viewing, state, view->symbols ? "--symbols" : NULL);
	if (viewing->format && viewing->format->needs_lengths)
		settle_histogram(request, state);
	if (request->interface == OPTION_TUI && (viewing->format || viewing->has_output))
		argp_error(state, "--tui cannot be given with -o or --format");
	if (request->interface == OPTION_TUI && request->text_option)
		argp_error(state, "--tui cannot be given with %s", request->text_option);
	if (request->text_option)
		request->interface = OPTION_STDIO;
	if (request->is_header_only)
		viewing->format = &preamble_format;
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	struct request *request = state->input;
	struct viewing *viewing = &request->viewing;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &viewing->paths;
		state->child_inputs[1] = viewing;
		return 0;
	case OPTION_STDIO:
	case OPTION_TUI:
		request->interface = key;
		return 0;
	case ARGP_KEY_END:
		settle(request, state);
		return 0;
	case OPTION_HEADER:
	case OPTION_HEADER_ONLY:
		viewing->wants_preamble = true;
		request->is_header_only |= key == OPTION_HEADER_ONLY;
		request->text_option = "--header";
		return 0;
	case OPTION_SHOW_TOTAL_PERIOD:
		viewing->options.show_period = true;
		request->text_option = "--show-total-period";
		return 0;
	case OPTION_HISTOGRAM:
		cli_check_usage(state,
				view_format_named(view_formats, "histogram", &viewing->format));
		return 0;
	case 'd':
		viewing->replay.filter.dsos = value;
		return 0;
	case 'n':
		viewing->options.show_samples = true;
		return 0;
	default:
		return parse_row_option(key, value, state);
	}
}

static const struct argp argp = {
	.options = options,
	.parser = parse_option,
	.children =
		(const struct argp_child[]){ { &reading_files_argp }, { &viewing_argp }, { 0 } },
	.doc = "Show where the time went: on a terminal in a browser, where ? lists the keys, and "
	       "elsewhere as the hottest functions and a call tree.\v"
	       "Formats: text, folded, stacks, histogram, html, svg, pprof, firefox and speedscope.\n\n"
	       "Examples:\n"
	       "  dwprof report --no-children --percent-limit 2\n"
	       "  dwprof report --sort pid,dso -g none\n"
	       "  dwprof report --sort lock --min-block 1ms\n"
	       "  dwprof report --focus '^malloc$' -o flames.html",
};

static struct error *browse(const struct viewing *viewing)
{
	const struct summary *summary = summary_of(viewing->view.summary);
	struct browser_subject subject = { .profile = viewing->view.profile,
					   .options = &viewing->options,
					   .title = viewing->view.title,
					   .symfs = viewing->replay.symfs,
					   .summary = viewing->view.summary,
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
	viewing->aggregation.keep_lengths = has_browser;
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
