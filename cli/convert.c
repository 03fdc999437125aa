/* `dwprof convert`: writes a recording again, unwound, in dwprof's format or in perf's. */
#include <errno.h>
#include <inttypes.h>

#include "cli/memory.h"
#include "cli/reading.h"
#include "formats/destination.h"
#include "formats/perf_data/writer.h"
#include "formats/recording.h"
#include "pipeline/address_stage.h"
#include "report/summary.h"

enum {
	OPTION_TO = 0x100
};

struct request {
	struct replay_options replay;
	const char *output_path;
	bool to_perf;
};

static const struct argp_option options[] = {
	{ "output", 'o', "FILE", 0,
	  "Write to FILE, or to standard output for -; an earlier file is kept as FILE.old" },
	{ "to", OPTION_TO, "FORMAT", 0, "dwprof (the default) or perf" },
	{ 0 },
};

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	struct request *request = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = state->child_inputs[1] = &request->replay;
		return 0;
	case 'o':
		request->output_path = value;
		return 0;
	case OPTION_TO:
		request->to_perf = strcmp(value, "perf") == 0;
		if (!request->to_perf && strcmp(value, "dwprof") != 0)
			argp_error(state, "--to takes dwprof or perf, not '%s'", value);
		return 0;
	case ARGP_KEY_END:
		if (!request->output_path)
			argp_error(state, "name the file to write with -o");
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp argp = {
	.options = options,
	.parser = parse_option,
	.children = (const struct argp_child[]){ { &reading_file_argp },
						 { &reading_stack_argp },
						 { 0 } },
	.doc = "Write a recording again with its stacks unwound: as a small file that opens "
	       "anywhere, or as perf.data for perf and its viewers.\v"
	       "Examples:\n"
	       "  dwprof convert -i perf.data -o small.data\n"
	       "  dwprof convert --to perf -o perf.data && perf annotate",
};

static struct error *check_spares_input(const struct request *request, const char *written_path)
{
	if (!destination_would_overwrite(replay_path(request->replay.path), written_path))
		return NULL;
	return error_new(EEXIST,
			 "-o %s would overwrite the recording being read; name another file",
			 request->output_path);
}

static struct error *check_output(const struct request *request)
{
	OWNED(free) char *old_path = NULL;

	TRY(check_spares_input(request, request->output_path));
	if (strcmp(request->output_path, "-") == 0 || access(request->output_path, F_OK))
		return NULL;
	TRY_ALLOC(asprintf(&old_path, "%s.old", request->output_path) >= 0);
	return check_spares_input(request, old_path);
}

static struct stage *writer_new(const struct request *request, struct destination *destination)
{
	const struct perf_writer_options perf = { .is_pipe = !destination->temporary_path,
						  .notes = &cli_notes };

	if (request->to_perf)
		return perf_writer_new(&destination->output, &perf);
	return recording_writer_new(&destination->output, false);
}

static void say_done(const struct stage *summary, const struct output *output)
{
	CLEANUP(buffer_deinit) struct buffer size = { 0 };

	cli_size_text(&size, output->written);
	cli_say("wrote %" PRIu64 " samples to %s (%s)", summary_of(summary)->samples, output->name,
		buffer_string(&size));
}

static struct error *run(const struct request *request)
{
	CLEANUP(destination_deinit) struct destination destination = DESTINATION_INIT;
	CLEANUP(catalog_deinit) struct catalog catalog = { 0 };
	OWNED(stage_free) struct stage *summary = summary_stage_new();
	OWNED(stage_free)
	struct stage *addresses = address_stage_new(request->to_perf ? STACK_MAX_DEPTH : 0);
	OWNED(stage_free) struct stage *writer = NULL;

	TRY(check_output(request));
	/* perf reads only the files of its own user, and root's. */
	destination.stays_roots = request->to_perf;
	TRY(destination_open(&destination, request->output_path));
	writer = writer_new(request, &destination);
	TRY_ALLOC(summary && addresses && writer);
	summary->next = addresses;
	addresses->next = writer;
	TRY(reading_progress_run(&request->replay, &catalog, summary));
	TRY(destination_close(&destination));
	TRY(memory_check());
	TRY(destination_commit(&destination));
	say_done(summary, &destination.output);
	return NULL;
}

int convert_main(int argc, char **argv)
{
	struct request request = { 0 };

	cli_parse(&argp, argc, argv, &request);
	/* A file keeps names as they are spelled, and perf.data keeps none. */
	request.replay.demangle = false;
	request.replay.source_lines &= !request.to_perf;
	return cli_exit_status(run(&request));
}
