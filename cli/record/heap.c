/* The options of `dwprof record` that concern the heap. */
#include "sampler/triggers/heap.h"
#include "cli/record/request.h"
#include "core/number.h"

enum {
	OPTION_HEAP_INTERVAL = 0x500,
};

static const struct argp_option options[] = {
	{ .doc = "Memory:", .group = 8 },
	{ "heap", CLI_FIELD(struct record_request, heap), NULL, 0,
	  "Record the bytes that are allocated (" TRIGGER_NAME_ALLOCATIONS
	  "), and those of them that are not freed (" TRIGGER_NAME_LIVE_BLOCKS ")" },
	{ "heap-interval", OPTION_HEAP_INTERVAL, "SIZE", 0,
	  "One sample for so many bytes, such as 64K; a larger block always has one (from 16K, "
	  "rising to 1M)" },
	{ "heap-probes", CLI_FIELD(struct record_request, sampler.heap.is_by_probes), NULL, 0,
	  "Probe a command's allocator, as for -p, and preload nothing; far slower" },
	{ 0 },
};

static uint64_t parse_interval(const struct argp_state *state, const char *text)
{
	const char *rest = text;
	uint64_t bytes = 0;

	if (!(number_take_decimal(&rest, &bytes) && !*rest) && !rotation_parse_size(text, &bytes))
		bytes = 0;
	if (!bytes || bytes > HEAP_MAX_INTERVAL)
		argp_error(state, "--heap-interval takes a size from 1 to 1G, not '%s'", text);
	return bytes;
}

static void settle(const struct argp_state *state, struct record_request *request)
{
	struct sampler_options *sampler = &request->sampler;
	struct heap_options *heap = &sampler->heap;

	if (!request->heap) {
		if (heap->intervals.most || heap->is_by_probes)
			argp_error(state, "--heap-interval and --heap-probes need --heap");
		return;
	}
	if (!heap->intervals.most)
		heap->intervals = HEAP_DEFAULT_INTERVALS;
	heap->command = sampler_options_attach(sampler) ? NULL : request->command;
	cli_check_usage(state, heap_plan(&sampler->triggers));
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	struct record_request *request = state->input;
	struct heap_intervals *intervals = &request->sampler.heap.intervals;

	switch (key) {
	case OPTION_HEAP_INTERVAL:
		intervals->least = intervals->most = parse_interval(state, value);
		return 0;
	case ARGP_KEY_SUCCESS:
		settle(state, request);
		return 0;
	default:
		return cli_set_field(key, value, state);
	}
}

const struct argp heap_argp = { .options = options, .parser = parse_option };
