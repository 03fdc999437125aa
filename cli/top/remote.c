#include "cli/top/remote.h"

#include <fcntl.h>
#include <poll.h>

#include "cli/cli.h"
#include "formats/recording.h"
#include "pipeline/pipeline.h"

/* A recording has no ticks, so each travels as a loss of nothing, at the end of a chunk. */
static struct error *send_ticks(struct stage *stage, struct event *event)
{
	if (event->type != EVENT_TICK)
		return stage_pass(stage, event);
	TRY(stage_pass(stage, &(struct event){ EVENT_LOSS, .time_ns = event->time_ns }));
	return stage_finish(stage->next);
}

static struct error *restore_ticks(struct stage *stage, struct event *event)
{
	if (event->type != EVENT_LOSS || event->loss.count)
		return stage_pass(stage, event);
	return stage_pass(stage, &(struct event){ EVENT_TICK, .time_ns = event->time_ns });
}

struct error *top_remote_send(struct sampler *sampler, const struct live_options *options,
			      struct catalog *catalog)
{
	CLEANUP(output_deinit) struct output output = CLI_OUTPUT;
	OWNED(stage_free) struct stage *writer = recording_writer_new(&output, false);
	struct stage ticks = { .take = send_ticks, .next = writer };

	TRY_ALLOC(writer);
	return live_run(sampler, options, catalog, &ticks, NULL);
}

void top_remote_print_messages(const struct top_remote *remote)
{
	if (remote->messages.size)
		fwrite(remote->messages.bytes, 1, remote->messages.size, stderr);
}

void top_remote_deinit(struct top_remote *remote)
{
	buffer_deinit(&remote->messages);
	close_cleanup(&remote->from_relay);
	close_cleanup(&remote->to_pipeline.fd);
	output_deinit(&remote->to_pipeline);
	client_deinit(&remote->client);
}

struct error *top_remote_prepare(struct top_remote *remote, bool holds_messages)
{
	int ends[2];

	TRY(client_connect(&remote->client));
	TRY(client_prepare(&remote->client, &remote->job));
	if (pipe2(ends, O_CLOEXEC))
		return error_system(errno, "cannot make a pipe");
	remote->from_relay = ends[0];
	remote->to_pipeline = (struct output){ .fd = ends[1], .name = "a pipe" };
	remote->job.output = &remote->to_pipeline;
	remote->job.messages = holds_messages ? &remote->messages : NULL;
	return NULL;
}

void *top_remote_relay(void *argument)
{
	struct top_remote *remote = argument;
	struct error *error = relay_run(&remote->job, &remote->status);

	close_cleanup(&remote->to_pipeline.fd);
	return error;
}

bool top_remote_has_begun(const struct top_remote *remote)
{
	struct pollfd readable = { .fd = remote->from_relay, .events = POLLIN };

	return TEMP_FAILURE_RETRY(poll(&readable, 1, -1)) > 0 && readable.revents & POLLIN;
}

/* The relay tells of a cut connection, so the reader needs no notes. */
struct error *top_remote_receive(struct top_remote *remote, struct catalog *catalog,
				 struct stage *sink)
{
	const struct pipeline_options stages = { .demangle = true,
						 .lines = lines_time_for(false, true) };
	OWNED(close) int fd = take_fd(&remote->from_relay);
	CLEANUP(input_deinit)
	struct input input = { .fd = fd, .name = link_name(&remote->client.link) };
	struct stage ticks = { .take = restore_ticks, .next = sink };
	CLEANUP(pipeline_deinit) struct pipeline pipeline = { 0 };

	TRY(pipeline_init(&pipeline, &stages, catalog, &ticks));
	TRY(recording_read(&input, catalog, pipeline.head, NULL));
	return stage_finish(pipeline.head);
}
