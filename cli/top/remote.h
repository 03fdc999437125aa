/*
 * `dwprof top --adb` and `--ssh`. The agent sends a recording as it grows, and the browser runs
 * here: so it has the user's own terminal, and no key waits for the connection.
 */
#pragma once

#include "cli/remote/client.h"
#include "pipeline/live/live.h"

/* The agent's part: as live_run(), into standard output. */
MUST_CHECK struct error *top_remote_send(struct sampler *sampler,
					 const struct live_options *options,
					 struct catalog *catalog);

/* The client's part. Its owner sets up the client. */
struct top_remote {
	struct client client;
	struct relay_job job;
	struct output to_pipeline; /* a pipe... */
	int from_relay;		   /* ...and its other end */
	struct buffer messages;
	int status; /* the agent's */
};

#define TOP_REMOTE_INIT                                \
	{                                              \
		.to_pipeline.fd = -1, .from_relay = -1 \
	}

void top_remote_deinit(struct top_remote *remote);

/* With @holds_messages, what the agent says is kept off the screen until the end. */
MUST_CHECK struct error *top_remote_prepare(struct top_remote *remote, bool holds_messages);
void top_remote_print_messages(const struct top_remote *remote);

/* A thread's function, which takes a struct top_remote and returns an error. Set job.stop_fd. */
void *top_remote_relay(void *argument);

/* Waits until the agent samples, or else has ended. ssh may need the terminal until then. */
bool top_remote_has_begun(const struct top_remote *remote);

/* Gives @sink the agent's events and ticks, and finishes it. */
MUST_CHECK struct error *top_remote_receive(struct top_remote *remote, struct catalog *catalog,
					    struct stage *sink);
