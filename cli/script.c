/* `dwprof script`: prints each sample and its stack. */
#include "formats/script.h"
#include "cli/reading.h"

enum {
	OPTION_NS = 0x100
};

struct request {
	struct replay_options replay;
	struct script_options script;
};

static const struct argp_option options[] = {
	{ "fields", 'F', "LIST", 0,
	  "Print these of comm, pid, tid, cpu, time, period, event, ip, sym, symoff and dso; "
	  "+FIELD and -FIELD change the default" },
	{ "ns", OPTION_NS, NULL, 0, "Print times to the nanosecond" },
	{ 0 },
};

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	struct request *request = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &request->replay;
		return 0;
	case 'F':
		cli_check_usage(state, script_parse_fields(value, &request->script.fields));
		return 0;
	case OPTION_NS:
		request->script.nanoseconds = true;
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp argp = {
	.options = options,
	.parser = parse_option,
	.children = reading_stack_options,
	.doc = "Print each sample and its stack, as perf script does.\v"
	       "Examples:\n"
	       "  dwprof script | stackcollapse-perf.pl | flamegraph.pl > flames.svg\n"
	       "  dwprof script -F +pid,-period --no-inline",
};

static struct error *run(const struct request *request)
{
	CLEANUP(output_deinit)
	struct output output = { .fd = STDOUT_FILENO, .name = "standard output" };
	CLEANUP(catalog_deinit) struct catalog catalog = { 0 };
	OWNED(stage_free) struct stage *writer = script_writer_new(&output, &request->script);

	TRY_ALLOC(writer);
	return replay_run(&request->replay, &catalog, writer);
}

int script_main(int argc, char **argv)
{
	struct request request = {
		.replay.names_first = true,
		.script.fields = SCRIPT_DEFAULT_FIELDS,
	};

	cli_parse(&argp, argc, argv, &request);
	request.script.no_inline = !request.replay.source_lines;
	return cli_exit_status(run(&request));
}
