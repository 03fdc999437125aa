/* The flags of `dwprof record` that say when to sample, and when to stop. */
#include "cli/record/request.h"
#include "core/number.h"
#include "core/text.h"
#include "sampler/control.h"

enum {
	OPTION_CONTROL = 0x500,
	OPTION_MAX_SIZE,
};

static const struct argp_option options[] = {
	{ "delay", 'D', "MS", 0,
	  "Start sampling after so many milliseconds; or sample in ranges such as 100-200,500-900; "
	  "-1 waits for --control",
	  3 },
	{ "control", OPTION_CONTROL, "fifo:CTL[,ACK]", 0,
	  "Take the commands enable, disable and stop from a FIFO, or from fd:CTL[,ACK]" },
	{ "max-size", OPTION_MAX_SIZE, "SIZE", 0, "Stop once this much is written, such as 10M" },
	{ 0 },
};

static bool take_milliseconds(const char **text, uint64_t *time_ns)
{
	uint64_t ms;

	*text += strspn(*text, " ");
	if (!number_take_decimal(text, &ms) || ms > INT32_MAX)
		return false;
	*text += strspn(*text, " ");
	*time_ns = ms * NS_PER_MS;
	return true;
}

static void add_window(time_windows *windows, struct time_window window)
{
	if (!vector_push(windows, window))
		exit(cli_exit_status(error_no_memory()));
}

static bool parse_ranges(const char *text, time_windows *windows)
{
	do {
		struct time_window window;

		if (!take_milliseconds(&text, &window.start_ns) || !text_take(&text, '-') ||
		    !take_milliseconds(&text, &window.end_ns) || window.end_ns <= window.start_ns ||
		    (windows->count && window.start_ns < windows->items[windows->count - 1].end_ns))
			return false;
		add_window(windows, window);
	} while (text_take(&text, ','));
	return !*text;
}

static void parse_delay(const struct argp_state *state, const char *text, time_windows *windows)
{
	struct time_window window = { TIME_WINDOW_NEVER, TIME_WINDOW_NEVER };
	const char *rest = text;

	windows->count = 0;
	if (strcmp(text, "-1") == 0 || (take_milliseconds(&rest, &window.start_ns) && !*rest))
		add_window(windows, window);
	else if (!parse_ranges(text, windows))
		argp_error(state,
			   "-D takes milliseconds, rising ranges of them such as 100-200,500-900, "
			   "or -1; not '%s'",
			   text);
}

static void settle(const struct argp_state *state, struct record_request *request)
{
	const struct sampler_options *sampler = &request->sampler;
	uint64_t delay_ns = sampler_options_delay_ns(sampler);

	if (delay_ns == TIME_WINDOW_NEVER && !sampler->control)
		argp_error(state, "-D -1 samples nothing until --control says so: add that flag");
	if (request->duration_ns && delay_ns != TIME_WINDOW_NEVER)
		request->duration_ns += delay_ns;
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	struct record_request *request = state->input;

	switch (key) {
	case 'D':
		parse_delay(state, value, &request->sampler.windows);
		return 0;
	case OPTION_CONTROL:
		cli_check_usage(state, control_check(value));
		request->sampler.control = value;
		return 0;
	case OPTION_MAX_SIZE:
		if (!rotation_parse_size(value, &request->rotation.max_bytes))
			argp_error(state, "--max-size takes a size such as 500K or 10M, not '%s'",
				   value);
		return 0;
	case ARGP_KEY_END:
		settle(state, request);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

const struct argp timing_argp = { .options = options, .parser = parse_option };
