/* `dwprof record`: samples running processes or a command into a recording. */
#include <bpf/libbpf.h>
#include <inttypes.h>
#include <signal.h>

#include "cli/cli.h"
#include "cli/record/progress.h"
#include "cli/record/request.h"
#include "cli/remote/agent.h"
#include "cli/remote/protocol.h"
#include "cli/remote/remote.h"
#include "cli/sampling.h"
#include "cli/stop.h"
#include "pipeline/live/live.h"

static atomic_bool must_switch_file;

static void ask_to_switch_file(int number)
{
	must_switch_file = true;
}

static struct error *write_recording(const struct record_request *request, struct sampler *sampler,
				     int stop_fd, struct catalog *catalog,
				     struct rotation *rotation)
{
	const struct live_options live = { .stop_fd = stop_fd,
					   .duration_ns = request->duration_ns,
					   .skip = request->skip,
					   .no_debug_info = request->no_debug_info,
					   .hurry = &stop_is_urgent,
					   .notes = &cli_notes };
	CLEANUP(progress_deinit) struct progress progress = { 0 };
	uint64_t taken;

	if (!request->is_quiet)
		TRY(progress_init(&progress, rotation));
	TRY(live_run(sampler, &live, catalog, rotation->sink, rotation));
	if (request->is_verbose && sampler_count_taken(sampler, &taken))
		cli_say("the kernel took %" PRIu64 " samples", taken);
	if (!request->is_quiet && rotation_is_full(rotation))
		cli_say("the recording has reached --max-size");
	TRY(rotation_finish_file(rotation));
	if (!request->is_quiet)
		progress_summarise(&progress, request->output_path);
	return NULL;
}

/* Whatever can fail at the start comes before the command runs. */
static struct error *record(struct record_request *request, struct child *child,
			    const struct agent *agent)
{
	const char *path = agent ? "-" : request->output_path;
	CLEANUP(destination_deinit) struct destination destination = DESTINATION_INIT;
	CLEANUP(catalog_deinit) struct catalog catalog = { 0 };
	CLEANUP(rotation_deinit) struct rotation rotation = { 0 };
	OWNED(sampler_free) struct sampler *sampler = NULL;
	int stop_fd;

	TRY(sampling_prepare(&request->sampler, child, request->command,
			     strcmp(path, "-") == 0 ? CHILD_SPARES_STDOUT : CHILD_SHARES_ALL));
	TRY(destination_open(&destination, path));
	if (agent && strcmp(request->output_path, "-") != 0)
		destination.output.name = request->output_path; /* as the user knows it */
	request->rotation.is_signalled = &must_switch_file;
	request->rotation.notes = &cli_notes;
	TRY(rotation_init(&rotation, &request->rotation, &destination));
	signal(SIGUSR2, ask_to_switch_file);
	TRY(stop_on_signals(child->pid, &stop_fd));
	if (agent)
		TRY(agent_watch(agent, child->pid));
	else
		stop_watch_output(&destination.output);
	TRY(sampler_start(&request->sampler, &sampler));
	TRY(child_release(child));
	return write_recording(request, sampler, stop_fd, &catalog, &rotation);
}

/* A full disk is no reason to end the build or the server that was being recorded. */
static void let_target_finish(const struct record_request *request, const struct child *child)
{
	if (!request->sampler.command_pid || !child->is_released || stop_is_asked(0))
		return;
	cli_say("%s runs on unrecorded; Ctrl-C ends it", child->name);
	stop_is_asked(-1);
}

/* With an @agent, this process is the remote end of --adb or --ssh, and records here. */
static int run(int argc, char **argv, const struct agent *agent)
{
	CLEANUP(record_request_deinit) struct record_request request = { 0 };
	CLEANUP(buffer_deinit) struct buffer command_line = { 0 };
	struct child child = { 0 };
	int status, child_status;

	record_request_parse(&request, argc, argv);
	if (request.remote.transport && !agent)
		return remote_record(&request, argc, argv);
	request.sampler.command_line = cli_command_line(&command_line, argc, argv);
	if (!request.is_verbose)
		libbpf_set_print(NULL);
	status = cli_exit_status(record(&request, &child, agent));
	if (status)
		let_target_finish(&request, &child);
	child_status = child_finish(&child);
	return status ? status : child_status;
}

static int run_as_agent(void)
{
	CLEANUP(agent_deinit) struct agent agent = { 0 };
	int status = cli_exit_status(agent_init(&agent));

	if (status)
		return status;
	status = run((int)agent.words.count - 1, agent.words.items, &agent);
	agent_finish(status);
	return status;
}

int record_main(int argc, char **argv)
{
	return argc == 2 && strcmp(argv[1], AGENT_FLAG) == 0 ? run_as_agent()
							     : run(argc, argv, NULL);
}
