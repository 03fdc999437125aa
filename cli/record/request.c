#include "cli/record/request.h"

#include "cli/cli.h"
#include "core/stack.h"
#include "core/text.h"
#include "pipeline/replay.h"

#define MAX_SECONDS 1e9

enum {
	OPTION_CALL_GRAPH = 0x100,
	OPTION_DURATION,
	OPTION_MAX_STACK,
	OPTION_NO_DEBUG_INFO,
	OPTION_RAW_STACKS,
};

static const struct argp_option options[] = {
	{ .doc = "What to sample:" },
	{ "pid", 'p', "PID,...", 0, "These running processes and their descendants" },
	{ "no-inherit", 'i', NULL, 0, "Leave out descendants, and threads that start later" },
	{ "duration", OPTION_DURATION, "SECONDS", 0, "Stop after this long" },
	{ .doc = "How:" },
	{ "freq", 'F', "HZ", 0, "Samples for each second of CPU time (999)" },
	{ "call-graph", OPTION_CALL_GRAPH, "MODE", 0,
	  "dwarf[,BYTES] unwinds a copy of up to BYTES of stack (262144); fp follows frame "
	  "pointers and copies nothing" },
	{ "max-stack", OPTION_MAX_STACK, "N", 0, "Keep the N innermost frames (8192)" },
	{ .doc = "Output:" },
	{ "output", 'o', "FILE", 0, "Write to FILE (dwprof.data); - is standard output" },
	{ "raw-stacks", OPTION_RAW_STACKS, NULL, 0,
	  "Also keep registers and stack bytes, which may hold secrets, to unwind again later" },
	{ "no-debug-info", OPTION_NO_DEBUG_INFO, NULL, 0,
	  "Do not store inlined functions and source lines at the end; a second Ctrl-C does the same" },
	{ "quiet", 'q', NULL, 0, "Print no status line and no summary" },
	{ "verbose", 'v', NULL, 0, "Print what libbpf and the kernel's verifier say" },
	{ 0 },
};

static void parse_ids(const struct argp_state *state, const char *option, const char *list,
		      id_list *ids)
{
	OWNED(free) char *copy = strdup(list);

	for (char *rest = copy; rest;) {
		uint32_t id = cli_number(state, option, strsep(&rest, ","), 1, INT32_MAX);

		if (!vector_push(ids, id))
			exit(cli_exit_status(error_no_memory()));
	}
}

static uint64_t parse_duration(const struct argp_state *state, const char *text)
{
	char *end;
	double seconds = strtod(text, &end);

	if (*end || !(seconds > 0 && seconds <= MAX_SECONDS))
		argp_error(state, "--duration takes a number of seconds above 0, not '%s'", text);
	return MAX((uint64_t)(seconds * (double)NS_PER_S), 1);
}

static uint32_t parse_call_graph(const struct argp_state *state, const char *mode)
{
	if (text_starts_with(mode, "dwarf,"))
		return cli_number(state, "the size in --call-graph", mode + strlen("dwarf,"), 8,
				  SAMPLER_MAX_STACK_BYTES);
	if (strcmp(mode, "dwarf") == 0)
		return SAMPLER_DEFAULT_STACK_BYTES;
	if (strcmp(mode, "fp") != 0)
		argp_error(state, "--call-graph takes dwarf, dwarf,BYTES or fp, not '%s'", mode);
	return 0;
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	struct record_request *request = state->input;
	struct sampler_options *sampler = &request->sampler;

	switch (key) {
	case 'p':
		parse_ids(state, "-p", value, &sampler->pids);
		return 0;
	case 'i':
		sampler->inherit = false;
		return 0;
	case OPTION_DURATION:
		request->duration_ns = parse_duration(state, value);
		return 0;
	case 'F':
		sampler->frequency_hz = cli_number(state, "-F", value, 1, INT32_MAX);
		return 0;
	case OPTION_CALL_GRAPH:
		sampler->stack_bytes = parse_call_graph(state, value);
		return 0;
	case OPTION_MAX_STACK:
		sampler->max_stack = cli_number(state, "--max-stack", value, 1, STACK_MAX_DEPTH);
		return 0;
	case 'o':
		request->output_path = value;
		return 0;
	case OPTION_RAW_STACKS:
		request->raw_stacks = true;
		return 0;
	case OPTION_NO_DEBUG_INFO:
		request->no_debug_info = true;
		return 0;
	case 'q':
		request->is_quiet = true;
		return 0;
	case 'v':
		request->is_verbose = true;
		return 0;
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &request->rotation;
		return 0;
	case ARGP_KEY_ARG:
		request->command = state->argv + state->next - 1;
		state->next = state->argc;
		return 0;
	case ARGP_KEY_END:
		if (!request->command && !sampler->pids.count)
			argp_error(state, "say what to sample: -p PID, or a command to run");
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp argp = {
	.options = options,
	.parser = parse_option,
	.children = (const struct argp_child[]){ { .argp = &rotation_argp }, { 0 } },
	.args_doc = "[--] COMMAND...\n-p PID [[--] COMMAND...]",
	.doc = "Sample whole stacks into a recording, until Ctrl-C, --duration, or the end of the "
	       "targets. Beside -p, a command only sets the duration.\v"
	       "Examples:\n"
	       "  sudo dwprof record -- make -j8\n"
	       "  sudo dwprof record -p $(pgrep -o postgres) --duration 10",
};

void record_request_parse(struct record_request *request, int argc, char **argv)
{
	*request = (struct record_request){
		.sampler = {
			.inherit = true,
			.frequency_hz = SAMPLER_DEFAULT_HZ,
			.stack_bytes = SAMPLER_DEFAULT_STACK_BYTES,
			.max_stack = STACK_DEFAULT_MAX_DEPTH,
			.notes = &cli_notes,
		},
		.output_path = REPLAY_DEFAULT_PATH,
	};
	cli_parse(&argp, argc, argv, request);
}

void record_request_deinit(struct record_request *request)
{
	vector_deinit(&request->sampler.pids);
}
