/* Parses the command line of `dwprof record`. */
#include "cli/record/request.h"
#include "cli/sampling.h"
#include "pipeline/replay/replay.h"

#define MAX_SECONDS 1e9

enum {
	OPTION_DURATION = 0x100,
	OPTION_LAUNCH,
	OPTION_SKIP,
};

static const struct argp_option options[] = {
	{ .doc = "When:", .group = 3 },
	{ "duration", OPTION_DURATION, "SECONDS", 0, "Stop after this long" },
	{ "launch", OPTION_LAUNCH, "ACTIVITY", OPTION_ARG_OPTIONAL,
	  "Stop the app of --app, and record it as it starts again" },
	{ .doc = "Output:" },
	{ "output", 'o', "FILE", 0, "Write to FILE (dwprof.data); - is standard output" },
	{ "skip", OPTION_SKIP, "N", 0, "Drop the N innermost frames, before --max-stack counts" },
	{ "raw-stacks", CLI_FIELD(struct record_request, rotation.raw_stacks), NULL, 0,
	  "Also keep registers and stack bytes, which may hold secrets, to unwind again later" },
	{ "switch-events", CLI_FIELD(struct record_request, sampler.switch_events), NULL, 0,
	  "Also keep the times at which each thread enters and leaves a CPU" },
	{ "per-thread", CLI_FIELD(struct record_request, is_per_thread), NULL, OPTION_HIDDEN },
	{ "no-debug-info", CLI_FIELD(struct record_request, no_debug_info), NULL, 0,
	  "Do not store inlined functions and source lines at the end; a second Ctrl-C does the same" },
	{ "quiet", 'q', NULL, 0, "Print no status line and no summary" },
	{ "verbose", 'v', NULL, 0,
	  "Print what libbpf and the verifier say, and BPF's count of samples" },
	{ 0 },
};

static uint64_t parse_duration(const struct argp_state *state, const char *text)
{
	char *end;
	double seconds = strtod(text, &end);

	if (*end || !(seconds > 0 && seconds <= MAX_SECONDS))
		argp_error(state, "--duration takes a number of seconds above 0, not '%s'", text);
	return MAX((uint64_t)(seconds * (double)NS_PER_S), 1);
}

static void settle(const struct argp_state *state, struct record_request *request)
{
	struct sampler_options *sampler = &request->sampler;

	if (request->activity && !sampler->names.app)
		argp_error(state, "--launch goes with --app PACKAGE");
	if (!request->command && !sampler_options_attach(sampler))
		argp_error(state, "say what to sample: -p PID, -a, or a command to run");
	if (request->skip && request->rotation.raw_stacks)
		argp_error(state, "raw stacks are unwound when they are read: use --skip then");
	if (sampler->languages.only && request->rotation.raw_stacks)
		argp_error(state,
			   "raw stacks are unwound when they are read: choose a language then");
	if (request->remote.transport && rotation_is_wanted(&request->rotation))
		argp_error(state, "--adb and --ssh bring back one file: drop --switch-output");
	sampler->max_stack = MIN(sampler->max_stack + request->skip, STACK_MAX_DEPTH);
	/* As in perf, where it cannot apply to whole CPUs. */
	if (request->is_per_thread && !sampler->all_processes && !sampler->cgroup)
		sampler->inherit = false;
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	struct record_request *request = state->input;

	switch (key) {
	case OPTION_DURATION:
		request->duration_ns = parse_duration(state, value);
		return 0;
	case OPTION_LAUNCH:
		request->activity = value ?: "";
		return 0;
	case 'o':
		request->output_path = value;
		return 0;
	case OPTION_SKIP:
		request->skip = cli_number(state, "--skip", value, 0, STACK_MAX_DEPTH - 1);
		return 0;
	case 'q':
		request->is_quiet = true;
		return 0;
	case 'v':
		request->is_verbose = true;
		return 0;
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &request->sampler;
		state->child_inputs[1] = &request->rotation;
		state->child_inputs[2] = request;
		state->child_inputs[3] = &request->remote;
		state->child_inputs[4] = request;
		state->child_inputs[5] = request;
		return 0;
	case ARGP_KEY_ARG:
		request->command = state->argv + state->next - 1;
		state->next = state->argc;
		return 0;
	case ARGP_KEY_END:
		settle(state, request);
		return 0;
	default:
		return cli_set_field(key, value, state);
	}
}

static const struct argp argp = {
	.options = options,
	.parser = parse_option,
	.children = (const struct argp_child[]){ { .argp = &sampling_argp },
						 { .argp = &rotation_argp },
						 { .argp = &waits_argp },
						 { .argp = &remote_argp },
						 { .argp = &timing_argp },
						 { .argp = &heap_argp },
						 { .argp = &perf_flags_argp },
						 { 0 } },
	.args_doc = "[--] COMMAND...\n-p PID | -t TID | -G CGROUP | -a [[--] COMMAND...]",
	.doc = "Sample whole stacks into a recording, until Ctrl-C, --duration, or the end of the "
	       "targets. Beside another target, a command only sets the duration.\v"
	       "Examples:\n"
	       "  dwprof record -- make -j8\n"
	       "  sudo dwprof record -e uprobe:libc:malloc -- ./server\n"
	       "  sudo dwprof record --heap -- ./server\n"
	       "  sudo dwprof record -G system.slice/nginx.service -- sleep 10\n"
	       "  sudo dwprof record -p postgres --duration 10\n"
	       "  dwprof record --adb --app com.example.game --launch",
};

void record_request_parse(struct record_request *request, int argc, char **argv)
{
	*request = (struct record_request){ .output_path = REPLAY_DEFAULT_PATH };
	cli_parse(&argp, argc, argv, request);
}

void record_request_deinit(struct record_request *request)
{
	sampling_deinit(&request->sampler);
}
