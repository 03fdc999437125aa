#include "cli/remote/record.h"

#include "cli/remote/client.h"
#include "cli/remote/simpleperf.h"
#include "cli/stop.h"

/* An existing path is not opened: a FIFO's reader would take the close for the end. */
static struct error *check_output(const char *path)
{
	CLEANUP(destination_deinit) struct destination trial = DESTINATION_INIT;

	return access(path, F_OK) == 0 ? NULL : destination_open(&trial, path);
}

static struct error *record_by_agent(const struct record_request *request, struct client *client,
				     int *status)
{
	CLEANUP(destination_deinit) struct destination destination = DESTINATION_INIT;
	CLEANUP(launch_deinit) struct launch launch = { 0 };
	struct relay_job job = { .output = &destination.output,
				 .destination = &destination,
				 .shows_status = !request->is_quiet && cli_has_status_line(),
				 .launch = &launch };

	TRY(client_prepare(client, &job));
	/* An agent that has the app's rights may not start it. Over ssh, the agent does. */
	if (request->remote.transport == REMOTE_ADB)
		TRY(launch_prepare(&launch, &request->remote, client->app, request->activity));
	TRY(destination_open(&destination, request->output_path)); /* a FIFO makes this wait */
	TRY(stop_on_signals(0, &job.stop_fd));
	stop_watch_output(&destination.output);
	TRY(relay_run(&job, status));
	TRY(destination_close(&destination));
	if (*status && !destination.output.written && sampler_options_attach(&request->sampler))
		client_explain_rights(client);
	return launch_finish(&launch);
}

/* No file is left open early: until the recorder is about to start, a signal ends this process. */
static struct error *record(const struct record_request *request, struct client *client,
			    int *status)
{
	TRY(check_output(request->output_path));
	TRY(client_connect(client));
	if (android_needs_simpleperf(client->access))
		return simpleperf_record(request, client);
	return record_by_agent(request, client, status);
}

int remote_record(const struct record_request *request, int argc, char **argv)
{
	CLEANUP(client_deinit)
	struct client client = { .options = &request->remote,
				 .app = request->sampler.names.app,
				 .takes_backend = true,
				 .is_quiet = request->is_quiet,
				 .argc = argc,
				 .argv = argv };
	int status = EXIT_SUCCESS;

	return cli_exit_status(record(request, &client, &status)) ?: status;
}
