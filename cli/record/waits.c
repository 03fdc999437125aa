/* The options of `dwprof record` that concern off-CPU time. */
#include "sampler/triggers/waits.h"
#include "cli/record/request.h"
#include "core/length.h"

/* With rotation, each file gets its own part of a long wait, to within a tenth of the file. */
#define SPLITS_PER_FILE 10
#define MIN_SPLIT_NS (100 * NS_PER_MS)
#define UNTIMED_SPLIT_NS NS_PER_S

enum {
	OPTION_MIN_BLOCK = 0x400,
	OPTION_MAX_BLOCK,
};

static const struct argp_option options[] = {
	{ .doc = "Off-CPU time:", .group = 6 },
	{ "off-cpu", CLI_FIELD(struct record_request, off_cpu), NULL, 0,
	  "Also record every wait; -e " TRIGGER_NAME_WAITS " records waits alone" },
	{ "wakers", CLI_FIELD(struct record_request, wakers), NULL, 0,
	  "Add the stack of the thread that ends each wait" },
	{ "min-block", OPTION_MIN_BLOCK, "TIME", 0,
	  "Leave out shorter waits and timed calls; in microseconds, or such as 10ms" },
	{ "max-block", OPTION_MAX_BLOCK, "TIME", 0, "Leave out longer waits and timed calls" },
	{ 0 },
};

/* A bare number is in microseconds, as for bcc's offcputime. */
static uint64_t parse_time(const struct argp_state *state, const char *option, const char *text)
{
	uint64_t ns;

	if (length_parse(text, &ns))
		return ns;
	argp_error(state, "%s takes microseconds, or a time such as 500ns, 10ms or 1.5s, not '%s'",
		   option, text);
	return 0;
}

/* Whether a wait is too long is known only at its end, so with such a limit none is split. */
static uint64_t split_interval(const struct record_request *request)
{
	const struct rotation_options *rotation = &request->rotation;

	if (!rotation_is_wanted(rotation) || request->sampler.max_wait_ns)
		return 0;
	return rotation->interval_ns ? MAX(rotation->interval_ns / SPLITS_PER_FILE, MIN_SPLIT_NS)
				     : UNTIMED_SPLIT_NS;
}

static void settle(const struct argp_state *state, struct record_request *request)
{
	struct sampler_options *sampler = &request->sampler;

	if (request->off_cpu && !trigger_plans_have(&sampler->triggers, TRIGGER_WAITS)) {
		sampler->adds_default = !sampler->triggers.count;
		cli_check_usage(state, waits_parse(TRIGGER_NAME_WAITS, &sampler->triggers));
	}
	if (sampler->max_wait_ns && sampler->min_wait_ns > sampler->max_wait_ns)
		argp_error(state, "--min-block is above --max-block, so no wait would be recorded");
	if (!trigger_plans_have(&sampler->triggers, TRIGGER_WAITS)) {
		if (request->wakers || ((sampler->min_wait_ns || sampler->max_wait_ns) &&
					!trigger_plans_have(&sampler->triggers, TRIGGER_CALLS)))
			argp_error(
				state,
				"--wakers, --min-block and --max-block need --off-cpu; the last two "
				"also go with -e duration:FILE:FUNCTION");
		return;
	}
	if (request->wakers)
		cli_check_usage(state, waits_plan_wakers(&sampler->triggers));
	sampler->split_wait_ns = split_interval(request);
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	struct record_request *request = state->input;

	switch (key) {
	case OPTION_MIN_BLOCK:
		request->sampler.min_wait_ns = parse_time(state, "--min-block", value);
		return 0;
	case OPTION_MAX_BLOCK:
		request->sampler.max_wait_ns = parse_time(state, "--max-block", value);
		if (!request->sampler.max_wait_ns)
			argp_error(state, "--max-block takes a time above 0");
		return 0;
	case ARGP_KEY_END:
		settle(state, request);
		return 0;
	default:
		return cli_set_field(key, value, state);
	}
}

const struct argp waits_argp = { .options = options, .parser = parse_option };
