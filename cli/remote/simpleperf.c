#include "cli/remote/simpleperf.h"

#include <fcntl.h>

#include "cli/record/progress.h"
#include "cli/remote/protocol.h"
#include "cli/stop.h"
#include "core/text.h"
#include "pipeline/replay/replay.h"

/*
 * The script is for Android's own shell, mksh, and speaks the agent's protocol. The end of its
 * input tells it of a lost connection. With the folder's umask, the app could not read the list of
 * tracepoints that simpleperf leaves for it.
 */
#define SET_UP                                                                            \
	"umask 022; f=$PWD/simpleperf-$$; trap '' HUP PIPE; trap 'rm -f \"$f\".*' EXIT; " \
	"awaits() { grep -qs 'Waiting for process' \"$f.log\" && "                        \
	"! grep -q 'Got process' \"$f.log\"; }; "

/* simpleperf would wait too, but the part of it that runs as the app cannot be stopped then. */
#define AWAIT_APP "until app_runs; do read -t 0.1 -N 1 c; [ $? = 1 ] && exit; done; "

#define START "simpleperf record --app \"$p\" -o \"$f.data\""
#define IN_BACKGROUND " </dev/null >\"$f.log\" 2>&1 & s=$!; "

#define AWAIT_SIMPLEPERF \
	"n=0; until awaits || ! kill -0 $s 2>/dev/null || [ $((n += 1)) = 200 ]; do sleep 0.05; done; "

/*
 * The parameters are the seconds of silence, and the byte that stands for Ctrl-C. A child that
 * mksh has only just forked loses a SIGTERM, so that is repeated. simpleperf exits with 0 even
 * if the part of it that runs as the app is killed, and then leaves an empty file.
 */
#define AWAIT_END                                                                        \
	"end() { if awaits; then kill -KILL $s; else kill $s; fi; }; "                   \
	"exec 3<&0; { while read -t %d -N 1 c && [ \"$c\" != %c ]; do :; done; "         \
	"while end; do sleep 1; done; } <&3 >/dev/null 2>&1 & w=$!; "                    \
	"wait $s 2>/dev/null && [ -s \"$f.data\" ] && cat \"$f.data\"; r=$(($? != 0)); " \
	"{ kill -KILL $w; wait $w; } 2>/dev/null; "

#define SHOW_LOG "cat \"$f.log\" >&2; "
#define SHOW_COMPLAINTS \
	"if [ $r = 0 ]; then grep '^simpleperf [WE] ' \"$f.log\" >&2; else " SHOW_LOG "fi; "

static void add_print(struct buffer *script, const char *text)
{
	buffer_text(script, "print -nr -- ");
	text_quote_for_shell(script, text);
	buffer_text(script, "; ");
}

static struct error *write_script(const struct record_request *request, const struct link *link,
				  struct buffer *script)
{
	link_add_folder_entry(link, script);
	android_add_app_definitions(script, request->sampler.names.app);
	buffer_text(script, SET_UP);
	if (!request->activity && !request->is_quiet)
		buffer_text(script,
			    "app_runs || print -ru2 -- \"dwprof: waiting for $p to start\"; ");
	if (!request->activity)
		buffer_text(script, AWAIT_APP);
	buffer_text(script, START);
	TRY(simpleperf_add_flags(request, script));
	buffer_text(script, IN_BACKGROUND);
	if (request->activity)
		buffer_text(script, AWAIT_SIMPLEPERF);
	add_print(script, AGENT_HELLO);
	buffer_printf(script, AWAIT_END, AGENT_SILENCE_MS / 1000, AGENT_INTERRUPT);
	buffer_text(script, request->is_verbose ? SHOW_LOG : SHOW_COMPLAINTS);
	add_print(script, AGENT_GOODBYE);
	buffer_text(script, "print -n \"\\\\0$r\"");
	return NULL;
}

/* simpleperf's own file. It is removed, unless it has arrived and could not be converted. */
struct perf_file {
	struct buffer path;
	struct output output;
	bool must_stay;
};

static struct error *perf_file_open(struct perf_file *file)
{
	const char *folder = getenv("TMPDIR");

	buffer_printf(&file->path, "%s/simpleperf-XXXXXX", folder && *folder ? folder : "/tmp");
	file->output.name = buffer_string(&file->path);
	TRY_ALLOC(!file->path.failed);
	file->output.fd = mkostemp((char *)file->path.bytes, O_CLOEXEC);
	return file->output.fd < 0 ? error_system(errno, "cannot make %s", file->output.name)
				   : NULL;
}

static void perf_file_deinit(struct perf_file *file)
{
	if (file->output.fd >= 0 && !file->must_stay)
		unlink(file->output.name);
	close_cleanup(&file->output.fd);
	output_deinit(&file->output);
	buffer_deinit(&file->path);
}

static struct error *convert(const struct record_request *request, const char *path,
			     struct destination *destination)
{
	const struct replay_options replay = {
		.path = path,
		.filter.skip = request->skip,
		.languages = request->sampler.languages,
		.max_stack = request->sampler.max_stack - request->skip,
		.source_lines = !request->no_debug_info,
		.sink_shows_losses = true,
		.notes = &cli_notes,
	};
	CLEANUP(catalog_deinit) struct catalog catalog = { 0 };
	CLEANUP(rotation_deinit) struct rotation rotation = { 0 };
	CLEANUP(progress_deinit) struct progress progress = { 0 };

	TRY(rotation_init(&rotation, &request->rotation, destination));
	if (!request->is_quiet)
		TRY(progress_init(&progress, &rotation));
	TRY(replay_run(&replay, &catalog, rotation.sink));
	TRY(rotation_finish_file(&rotation));
	if (!request->is_quiet)
		progress_summarise(&progress, request->output_path);
	return NULL;
}

static struct error *explain_failure(const struct client *client)
{
	if (client->access == ANDROID_PROFILEABLE || stop_is_signalled)
		return error_new(EIO, "simpleperf has not recorded %s", client->app);
	return error_new(
		EIO,
		"simpleperf has not recorded %s, which may not be profileable\n" ANDROID_PROFILEABLE_ADVICE,
		client->app);
}

struct error *simpleperf_record(const struct record_request *request, const struct client *client)
{
	CLEANUP(destination_deinit) struct destination destination = DESTINATION_INIT;
	CLEANUP(perf_file_deinit) struct perf_file file = { .output.fd = -1 };
	CLEANUP(buffer_deinit) struct buffer script = { 0 };
	CLEANUP(launch_deinit) struct launch launch = { 0 };
	struct relay_job job = { &client->link, .output = &file.output, .launch = &launch,
				 .records_at_hello = true };
	struct error *error;
	int status;

	TRY(write_script(request, &client->link, &script));
	job.script = buffer_string(&script);
	if (!request->is_quiet)
		cli_say("%s is not debuggable, so the device's simpleperf records it", client->app);
	TRY(launch_prepare(&launch, &request->remote, client->app, request->activity));
	TRY(destination_open(&destination, request->output_path));
	TRY(stop_on_signals(0, &job.stop_fd));
	stop_watch_output(&destination.output);
	TRY(perf_file_open(&file));
	TRY(relay_run(&job, &status));
	TRY(launch_finish(&launch));
	if (status)
		return explain_failure(client);
	error = convert(request, file.output.name, &destination);
	file.must_stay = error && error->code != EPIPE;
	return file.must_stay
		       ? error_wrap(error, "simpleperf's file is kept as %s", file.output.name)
		       : error;
}
