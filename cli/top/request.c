#include "cli/top/request.h"

#include "cli/sampling.h"
#include "cli/viewing.h"
#include "core/number.h"

#define DEFAULT_DELAY_NS NS_PER_S
#define DEFAULT_WINDOW_NS (10 * NS_PER_S)
#define DEFAULT_ENTRIES 20

/* The pipeline ticks ten times a second. */
#define LEAST_NS (100 * NS_PER_MS)
#define MAX_WINDOW_S 600
#define MAX_DURATION_S 1000000000

enum {
	OPTION_CHILDREN = 0x100,
	OPTION_COMMS,
	OPTION_DSOS,
	OPTION_DURATION,
	OPTION_NO_CHILDREN,
	OPTION_NO_INLINE,
	OPTION_PERCENT_LIMIT,
	OPTION_WINDOW,
};

static const struct argp_option options[] = {
	{ .doc = "When:", .group = 3 },
	{ "delay", 'd', "SECONDS", 0, "Refresh this often (1)" },
	{ "window", OPTION_WINDOW, "SECONDS", 0, "Show the samples of the last SECONDS (10)" },
	{ "zero", 'z', NULL, 0, "Show only the samples since the last refresh" },
	{ "duration", OPTION_DURATION, "SECONDS", 0, "Stop after this long" },
	{ .doc = "View:" },
	{ "stdio", CLI_FIELD(struct top_request, wants_text), NULL, 0,
	  "Print a table at each refresh, even on a terminal" },
	{ "entries", 'E', "N", 0, "Print at most N rows in each table (20)" },
	{ "children", OPTION_CHILDREN, NULL, 0, "Order by cost with callees" },
	{ "no-children", OPTION_NO_CHILDREN, NULL, 0, "Order by own cost (the default)" },
	{ "sort", 's', "KEYS", 0, "Make rows by these keys, as report does (comm,dso,symbol)" },
	{ "show-nr-samples", 'n', NULL, 0, "Add a column with the number of samples" },
	{ "percent-limit", OPTION_PERCENT_LIMIT, "PERCENT", 0, "Hide what is under PERCENT" },
	{ "no-inline", OPTION_NO_INLINE, NULL, 0,
	  "Read no debug information: no inlined functions, no lines, and less memory" },
	{ "show-runtime-frames", CLI_FIELD(struct top_request, selection.shows_machinery), NULL, 0,
	  VIEWING_MACHINERY_HELP },
	{ "show-art-frames", 0, NULL, OPTION_ALIAS | OPTION_HIDDEN },
	{ NULL, 'g', NULL, OPTION_HIDDEN },
	{ .doc = "Keep only the samples:" },
	{ "comms", OPTION_COMMS, "NAME,...", 0, "Of threads with these names" },
	{ "dsos", OPTION_DSOS, "FILE,...", 0, "Whose innermost frame is in one of these modules" },
	{ "hide_kernel_symbols", 'K', NULL, 0, "Whose innermost frame is not the kernel's" },
	{ "hide_user_symbols", 'U', NULL, 0, "Whose innermost frame is the kernel's" },
	{ 0 },
};

static uint64_t parse_seconds(const struct argp_state *state, const char *option, const char *text,
			      unsigned most_s)
{
	const char *rest = text;
	uint64_t time_ns = 0;

	if (!number_take_billionths(&rest, &time_ns) || *rest || time_ns < LEAST_NS ||
	    time_ns > most_s * NS_PER_S)
		argp_error(state, "%s takes a number of seconds from 0.1 to %u, not '%s'", option,
			   most_s, text);
	return time_ns;
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	struct top_request *request = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &request->sampler;
		state->child_inputs[1] = &request->selection;
		state->child_inputs[2] = &request->remote;
		return 0;
	case 'd':
		request->recent.slice_ns = parse_seconds(state, "-d", value, MAX_WINDOW_S);
		return 0;
	case OPTION_WINDOW:
		request->recent.window_ns = parse_seconds(state, "--window", value, MAX_WINDOW_S);
		return 0;
	case 'z':
		request->recent.window_ns = 0;
		return 0;
	case OPTION_DURATION:
		request->duration_ns = parse_seconds(state, "--duration", value, MAX_DURATION_S);
		return 0;
	case ARGP_KEY_ARG:
		request->command = state->argv + state->next - 1;
		state->next = state->argc;
		return 0;
	case 'E':
		request->entries = cli_number(state, "-E", value, 1, INT32_MAX);
		return 0;
	case OPTION_CHILDREN:
	case OPTION_NO_CHILDREN:
		request->view.children = key == OPTION_CHILDREN;
		return 0;
	case 's':
		cli_check_usage(state, sort_order_parse(value, &request->view.order));
		return 0;
	case 'n':
		request->view.show_samples = true;
		return 0;
	case OPTION_PERCENT_LIMIT:
		request->view.percent_limit = cli_percent(state, "--percent-limit", value);
		return 0;
	case OPTION_NO_INLINE:
		request->view.no_inline = request->selection.no_inline = true;
		return 0;
	case 'K':
		request->selection.hidden_leaves |= SELECTION_KERNEL_KINDS;
		return 0;
	case 'U':
		request->selection.hidden_leaves |= SELECTION_USER_KINDS;
		return 0;
	case OPTION_COMMS:
	case OPTION_DSOS:
		*(key == OPTION_COMMS ? &request->filter.comms : &request->filter.dsos) = value;
		cli_check_usage(state, filter_check(&request->filter));
		return 0;
	default:
		return key == 'g' ? 0 : cli_set_field(key, value, state);
	}
}

static const struct argp argp = {
	.options = options,
	.parser = parse_option,
	.children = (const struct argp_child[]){ { .argp = &sampling_argp },
						 VIEWING_FOCUS_CHILD,
						 { .argp = &remote_argp },
						 { 0 } },
	.args_doc = "[-p PID | -t TID | -G CGROUP | -a] [[--] COMMAND...]",
	.doc = "Show where the time is going, live. Without a target it samples every process.\v"
	       "In the browser, ? lists the keys.\n\n"
	       "Examples:\n"
	       "  sudo dwprof top -p $(pgrep -o postgres)\n"
	       "  dwprof top --adb --app com.example.game\n"
	       "  dwprof top --stdio -d 5 --zero -- make -j8",
};

void top_request_parse(struct top_request *request, int argc, char **argv)
{
	*request = (struct top_request){ .recent = { DEFAULT_DELAY_NS, DEFAULT_WINDOW_NS },
					 .view = VIEW_OPTIONS_DEFAULT,
					 .entries = DEFAULT_ENTRIES };
	request->view.children = false;
	cli_parse(&argp, argc, argv, request);
	request->recent.profile.by_cpu = sort_order_mask(&request->view.order) & BIT(SORT_CPU);
	request->recent.profile.by_lock = sort_order_mask(&request->view.order) & BIT(SORT_LOCK);
	if (!request->command && !sampler_options_attach(&request->sampler))
		request->sampler.all_processes = true;
}
