/* `dwprof record`: samples running processes or a command into a recording. */
#include <bpf/libbpf.h>
#include <inttypes.h>
#include <signal.h>

#include "cli/cli.h"
#include "cli/record/progress.h"
#include "cli/record/request.h"
#include "cli/remote/agent.h"
#include "cli/remote/launch.h"
#include "cli/remote/record.h"
#include "cli/sampling.h"
#include "cli/stop.h"
#include "pipeline/live/live.h"
#include "sampler/heap/preload.h"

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

/* Over adb, the client does it. */
static struct error *prepare_launch(const struct record_request *request, struct launch *launch)
{
	static const struct remote_options here = { REMOTE_NONE };

	if (request->remote.transport == REMOTE_ADB)
		return NULL;
	return launch_prepare(launch, &here, request->sampler.names.app, request->activity);
}

/* Whatever can fail at the start comes before the command runs. */
static struct error *record(struct record_request *request, struct child *child)
{
	bool is_agent = agent_is_running();
	const char *path = is_agent ? "-" : request->output_path;
	CLEANUP(destination_deinit) struct destination destination = DESTINATION_INIT;
	CLEANUP(catalog_deinit) struct catalog catalog = { 0 };
	CLEANUP(rotation_deinit) struct rotation rotation = { 0 };
	CLEANUP(preload_deinit) struct preload preload = PRELOAD_INIT;
	OWNED(sampler_free) struct sampler *sampler = NULL;
	CLEANUP(launch_deinit) struct launch launch = { 0 };
	int stop_fd;

	TRY(preload_offer(&preload, &request->sampler.heap));
	TRY(sampling_prepare(&request->sampler, child, request->command,
			     strcmp(path, "-") == 0 ? CHILD_SPARES_STDOUT : CHILD_SHARES_ALL));
	preload_withdraw(&preload);
	TRY(destination_open(&destination, path));
	if (is_agent && strcmp(request->output_path, "-") != 0)
		destination.output.name = request->output_path; /* as the user knows it */
	request->rotation.is_signalled = &must_switch_file;
	request->rotation.notes = &cli_notes;
	TRY(rotation_init(&rotation, &request->rotation, &destination));
	TRY(prepare_launch(request, &launch));
	signal(SIGUSR2, ask_to_switch_file);
	TRY(stop_on_signals(child->pid, &stop_fd));
	if (is_agent)
		TRY(agent_watch(child->pid));
	else
		stop_watch_output(&destination.output);
	TRY(sampler_start(&request->sampler, &sampler));
	TRY(child_release(child));
	if (sampler_is_waiting(sampler) && !request->activity && !request->is_quiet)
		cli_say("waiting for %s to start", request->sampler.names.app);
	TRY(launch_begin(&launch, stop_fd));
	TRY(write_recording(request, sampler, stop_fd, &catalog, &rotation));
	return launch_finish(&launch);
}

/* A full disk is no reason to end the build or the server that was being recorded. */
static void let_target_finish(const struct record_request *request, const struct child *child)
{
	if (!request->sampler.command_pid || !child->is_released || stop_is_asked(0))
		return;
	cli_say("%s runs on unrecorded; Ctrl-C ends it", child->name);
	stop_is_asked(-1);
}

int record_main(int argc, char **argv)
{
	CLEANUP(record_request_deinit) struct record_request request = { 0 };
	CLEANUP(buffer_deinit) struct buffer command_line = { 0 };
	struct child child = { 0 };
	int status, child_status;

	record_request_parse(&request, argc, argv);
	if (request.remote.transport && !agent_is_running())
		return remote_record(&request, argc, argv);
	request.sampler.command_line = cli_command_line(&command_line, argc, argv);
	if (!request.is_verbose)
		libbpf_set_print(NULL);
	status = cli_exit_status(record(&request, &child));
	if (status)
		let_target_finish(&request, &child);
	child_status = child_finish(&child);
	return status ? status : child_status;
}
