/* `dwprof report`: aggregates a recording, and writes one view of it. */
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "cli/reading.h"
#include "report/summary.h"
#include "report/view.h"

enum {
	OPTION_STDIO = 0x100,
	OPTION_FORMAT,
	OPTION_CHILDREN,
	OPTION_NO_CHILDREN,
	OPTION_PERCENT_LIMIT,
};

struct request {
	struct replay_options replay;
	struct view_options view;
	const struct view_format *format;
	const char *output_path; /* or NULL for standard output */
};

static const struct argp_option options[] = {
	{ "output", 'o', "FILE", 0, "Write to FILE; a name that ends in .folded sets the format" },
	{ "format", OPTION_FORMAT, "FORMAT", 0, "text (the default) or folded" },
	{ "stdio", OPTION_STDIO, NULL, 0, "Print the report, as is the default" },
	{ NULL, 'd', "FILE,...", 0, "The same as --dsos" },
	{ "show-nr-samples", 'n', NULL, 0, "Add a column with the number of samples" },
	{ NULL, 0, NULL, 0,
	  "Any of these lists every row as perf does, in place of the overview:" },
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
		if (!graph_style_parse_percent(value, &view->percent_limit))
			argp_error(state, "--percent-limit takes a number from 0 to 100, not '%s'",
				   value);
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

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &request->replay;
		return 0;
	case 'o':
		request->output_path = strcmp(value, "-") == 0 ? NULL : value;
		return 0;
	case OPTION_FORMAT:
		cli_check_usage(state, view_format_named(value, &request->format));
		return 0;
	case OPTION_STDIO:
		return 0;
	case 'd':
		request->replay.filter.dsos = value;
		return 0;
	case 'n':
		request->view.show_samples = true;
		return 0;
	default:
		return parse_row_option(key, value, state, &request->view);
	}
}

static const struct argp argp = {
	.options = options,
	.parser = parse_option,
	.children = reading_stack_options,
	.doc = "Show where the time went: by default, the hottest functions and a call tree.\v"
	       "Examples:\n"
	       "  dwprof report --no-children --percent-limit 2\n"
	       "  dwprof report --sort pid,dso -g none\n"
	       "  dwprof report --format folded | flamegraph.pl > flames.svg",
};

static struct error *check_output_is_not_input(const struct request *request)
{
	const char *input_path = replay_path(request->replay.path);
	struct stat input, output;

	if (!request->output_path || stat(request->output_path, &output) != 0 ||
	    (strcmp(input_path, "-") ? stat(input_path, &input) : fstat(STDIN_FILENO, &input)) != 0)
		return NULL;
	if (S_ISREG(input.st_mode) && input.st_dev == output.st_dev &&
	    input.st_ino == output.st_ino)
		return error_new(EEXIST, "%s is the recording being read; give -o another file",
				 request->output_path);
	return NULL;
}

/* The file is opened only now, so that a recording that cannot be read leaves it as it was. */
static struct error *write_view(const struct request *request, const struct view *view)
{
	CLEANUP(output_deinit)
	struct output output = { .fd = STDOUT_FILENO, .name = "standard output" };
	OWNED(close) int fd = -1;

	if (request->output_path) {
		fd = open(request->output_path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
		if (fd < 0)
			return error_system(errno, "cannot write to %s", request->output_path);
		output = (struct output){ .fd = fd, .name = request->output_path };
	}
	TRY(request->format->write(view, &output));
	return output_flush(&output);
}

static struct error *run(const struct request *request)
{
	CLEANUP(catalog_deinit) struct catalog catalog = { 0 };
	OWNED(stage_free) struct stage *summary = summary_stage_new();
	OWNED(stage_free) struct stage *profile = profile_stage_new(&catalog);
	struct view view = { .summary = summary, .options = &request->view, .notes = &cli_notes };

	TRY_ALLOC(summary && profile);
	TRY(check_output_is_not_input(request));
	summary->next = profile;
	TRY(replay_run(&request->replay, &catalog, summary));
	view.profile = profile_of(profile);
	return write_view(request, &view);
}

int report_main(int argc, char **argv)
{
	struct request request = { .view = VIEW_OPTIONS_DEFAULT };

	cli_parse(&argp, argc, argv, &request);
	if (!request.format)
		request.format = view_format_for_path(request.output_path);
	request.view.no_inline = !request.replay.source_lines;
	request.replay.source_lines |= view_shows_lines(&request.view);
	return cli_exit_status(run(&request));
}
