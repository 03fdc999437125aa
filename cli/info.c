/* `dwprof info`: describes a recording. */
#include "report/info.h"
#include "cli/reading.h"
#include "core/stream.h"
#include "report/summary.h"

struct request {
	struct replay_options replay;
	bool json;
};

static const struct argp_option options[] = {
	{ "json", CLI_FIELD(struct request, json), NULL, 0, "Print one JSON object" },
	{ 0 },
};

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	struct request *request = state->input;

	if (key == ARGP_KEY_INIT)
		state->child_inputs[0] = &request->replay;
	return cli_set_field(key, value, state);
}

static const struct argp argp = {
	.options = options,
	.parser = parse_option,
	.children = (const struct argp_child[]){ { &reading_file_argp }, { 0 } },
	.doc = "Describe a recording: its origin, samples and losses, and how its stacks ended.\v"
	       "Example:\n"
	       "  dwprof info --json | jq .stack_ends",
};

static struct error *run(const struct request *request)
{
	CLEANUP(output_deinit) struct output output = CLI_OUTPUT;
	CLEANUP(catalog_deinit) struct catalog catalog = { 0 };
	OWNED(stage_free) struct stage *summary = summary_stage_new();

	TRY_ALLOC(summary);
	TRY(reading_progress_run(&request->replay, &catalog, summary));
	if (request->json)
		info_json(summary_of(summary), &output.pending);
	else
		info_text(summary, &output.pending);
	return output_flush(&output);
}

int info_main(int argc, char **argv)
{
	struct request request = { .replay.sink_shows_losses = true };

	cli_parse(&argp, argc, argv, &request);
	return cli_exit_status(run(&request));
}
