#include "cli/remote/relay.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/wait.h>

#include "cli/cli.h"
#include "cli/remote/protocol.h"
#include "cli/stop.h"
#include "core/clock.h"

#define CUT "the connection to %s was cut, or dwprof there was killed"

#define EXIT_POLL_MS 2

#define BLOCK_SIZE (64 * KIB)
#define MAX_MESSAGE_BYTES (16 * KIB)
#define HELLO_SIZE (sizeof(AGENT_HELLO) - 1)
#define GOODBYE_SIZE (sizeof(AGENT_GOODBYE) - 1)

struct relay {
	const struct relay_job *job;
	struct channel channel;
	struct buffer unsent;
	struct buffer held; /* received, and not yet known to be part of the output */
	bool has_begun;	    /* the agent has said hello */
	bool has_ended;	    /* its output is closed, or stuck */
	bool shows_status;
	unsigned interrupts;
	uint64_t alive_ns;   /* when the next sign of life is due */
	uint64_t unstuck_ns; /* when the transport was last known not to be stuck */
};

static void relay_deinit(struct relay *relay)
{
	channel_deinit(&relay->channel);
	buffer_deinit(&relay->unsent);
	buffer_deinit(&relay->held);
}

static void drop(struct buffer *buffer, size_t size)
{
	buffer->size -= size;
	if (size)
		memmove(buffer->bytes, buffer->bytes + size, buffer->size);
}

/* If the transport has gone, the end of its output says so. */
static void send_some(struct relay *relay)
{
	ssize_t sent = write(relay->channel.to, relay->unsent.bytes, relay->unsent.size);

	if (sent >= 0 || errno == EPIPE)
		drop(&relay->unsent, sent < 0 ? relay->unsent.size : (size_t)sent);
}

/* How many of the last bytes could be the goodbye and its status, or the start of those. */
static size_t goodbye_size(const struct buffer *held)
{
	size_t size = MIN(held->size, GOODBYE_SIZE + 1);

	while (size &&
	       memcmp(held->bytes + held->size - size, AGENT_GOODBYE, MIN(size, GOODBYE_SIZE)) != 0)
		size--;
	return size;
}

/* An earlier file is moved aside only once there is something to take its place. */
static struct error *keep(struct relay *relay, size_t size)
{
	const struct relay_job *job = relay->job;

	if (!size)
		return NULL;
	buffer_add(&job->output->pending, relay->held.bytes, size);
	drop(&relay->held, size);
	TRY(output_flush(job->output));
	return job->destination ? destination_commit(job->destination) : NULL;
}

static void skip_to_hello(struct relay *relay)
{
	struct buffer *held = &relay->held;
	const uint8_t *hello = memmem(held->bytes, held->size, AGENT_HELLO, HELLO_SIZE);

	relay->has_begun = hello;
	drop(held, hello ? (size_t)(hello - held->bytes) + HELLO_SIZE
			 : held->size - MIN(held->size, HELLO_SIZE));
}

static struct error *receive_some(struct relay *relay)
{
	uint8_t *room = buffer_room(&relay->held, BLOCK_SIZE);
	ssize_t got;

	TRY_ALLOC(room);
	got = TEMP_FAILURE_RETRY(read(relay->channel.from, room, BLOCK_SIZE));
	relay->has_ended = got <= 0;
	relay->held.size += MAX(got, 0);
	if (!relay->has_begun)
		skip_to_hello(relay);
	return relay->has_begun ? keep(relay, relay->held.size - goodbye_size(&relay->held)) : NULL;
}

static struct error *receive_messages(struct relay *relay)
{
	struct buffer *messages = relay->job->messages;
	uint8_t *room = buffer_room(messages, BLOCK_SIZE);
	ssize_t got;

	TRY_ALLOC(room);
	got = TEMP_FAILURE_RETRY(read(relay->channel.errors, room, BLOCK_SIZE));
	if (got <= 0)
		close_cleanup(&relay->channel.errors);
	messages->size += MAX(got, 0);
	drop(messages, excess(messages->size, MAX_MESSAGE_BYTES));
	return NULL;
}

static bool has_messages(const struct relay *relay)
{
	return poll(&(struct pollfd){ .fd = relay->channel.errors, .events = POLLIN }, 1, 0) > 0;
}

static struct error *launch_if_ready(const struct relay *relay)
{
	const struct relay_job *job = relay->job;
	bool is_recording = job->records_at_hello ? relay->has_begun : job->output->written;

	if (!job->launch || !is_recording || relay->interrupts || relay->has_ended)
		return NULL;
	return launch_begin(job->launch, job->stop_fd);
}

static void hide_status(struct relay *relay)
{
	if (relay->shows_status)
		cli_show_status("");
	relay->shows_status = false;
}

/* The agent's messages go straight to the terminal, and overwrite the status line. */
static void show_status(const struct relay *relay)
{
	CLEANUP(buffer_deinit) struct buffer line = { 0 };

	cli_size_text(&line, relay->job->output->written);
	buffer_text(&line, " (Ctrl-C stops)");
	cli_show_status(buffer_string(&line));
}

/* The first two Ctrl-Cs are passed on to the agent. The third stops waiting for it. */
static struct error *pass_on_interrupt(struct relay *relay)
{
	eventfd_t count;

	eventfd_read(relay->job->stop_fd, &count);
	hide_status(relay);
	if (!relay->has_begun || relay->interrupts == 2)
		return error_new(EINTR, "interrupted while waiting for %s",
				 link_name(relay->job->link));
	if (!relay->interrupts || stop_is_urgent) {
		buffer_u8(&relay->unsent, AGENT_INTERRUPT);
		relay->interrupts++;
	}
	return NULL;
}

static void keep_alive(struct relay *relay)
{
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);

	if (now_ns < relay->alive_ns)
		return;
	relay->alive_ns = now_ns + AGENT_ALIVE_INTERVAL_MS * NS_PER_MS;
	buffer_u8(&relay->unsent, AGENT_ALIVE);
	if (relay->shows_status && relay->job->output->written)
		show_status(relay);
}

/* The transport ignores signals, and waits for ever to write to a standard error that is full. */
static bool is_stuck(struct relay *relay, bool has_received)
{
	struct pollfd room = { .fd = STDERR_FILENO, .events = POLLOUT };
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);

	if (has_received || !stop_is_signalled || !relay->unstuck_ns || poll(&room, 1, 0))
		relay->unstuck_ns = now_ns;
	return now_ns - relay->unstuck_ns > STOP_PATIENCE_MS * NS_PER_MS;
}

static struct error *relay_until_end(struct relay *relay)
{
	while (!relay->has_ended) {
		struct pollfd fds[] = {
			{ .fd = relay->channel.from, .events = POLLIN },
			{ .fd = relay->job->stop_fd, .events = POLLIN },
			{ .fd = relay->unsent.size ? relay->channel.to : -1, .events = POLLOUT },
			{ .fd = relay->channel.errors, .events = POLLIN },
		};

		poll(fds, ARRAY_SIZE(fds), AGENT_ALIVE_INTERVAL_MS);
		if (fds[0].revents)
			TRY(receive_some(relay));
		if (fds[1].revents && !relay->has_ended)
			TRY(pass_on_interrupt(relay));
		if (fds[2].revents)
			send_some(relay);
		if (fds[3].revents)
			TRY(receive_messages(relay));
		TRY(launch_if_ready(relay));
		relay->has_ended |= is_stuck(relay, fds[0].revents);
		keep_alive(relay);
		TRY_ALLOC(!relay->unsent.failed);
	}
	return NULL;
}

/* Returns its status. */
static int finish_transport(struct relay *relay)
{
	struct channel *channel = &relay->channel;
	siginfo_t info = { 0 };

	close_cleanup(&channel->to);
	while (!waitid(P_PID, channel->pid, &info, WEXITED | WNOHANG | WNOWAIT) && !info.si_pid) {
		if (is_stuck(relay, false))
			kill(channel->pid, SIGKILL);
		if (has_messages(relay))
			error_free(receive_messages(relay));
		poll(NULL, 0, EXIT_POLL_MS);
	}
	if (has_messages(relay))
		error_free(receive_messages(relay));
	return channel_finish(channel);
}

static struct error *conclude(struct relay *relay, int *status)
{
	const struct output *output = relay->job->output;
	const char *machine = link_name(relay->job->link);
	int transport_status = finish_transport(relay);

	if (relay->has_begun && relay->held.size == GOODBYE_SIZE + 1) {
		*status = relay->held.bytes[GOODBYE_SIZE];
		return NULL;
	}
	if (output->written && relay->job->destination) {
		TRY(keep(relay, relay->held.size));
		return error_new(ECONNRESET, CUT "\nWhat had arrived is in %s.", machine,
				 output->name);
	}
	/* Some flags, such as events, can be checked only on the remote machine. */
	if (relay->has_begun && transport_status == EXIT_USAGE) {
		*status = EXIT_USAGE;
		return NULL;
	}
	if (relay->has_begun)
		return error_new(ECONNRESET, CUT, machine);
	return error_new(EIO, "dwprof did not start on %s: it ended with status %d", machine,
			 transport_status);
}

struct error *relay_run(const struct relay_job *job, int *status)
{
	CLEANUP(relay_deinit)
	struct relay relay = { job, CHANNEL_INIT, .shows_status = job->shows_status };
	struct error *error;

	if (job->words)
		buffer_add(&relay.unsent, job->words->bytes, job->words->size);
	TRY(link_open(job->link, job->script, job->messages, &relay.channel));
	fcntl(relay.channel.to, F_SETFL, O_NONBLOCK);
	error = relay_until_end(&relay);
	hide_status(&relay);
	return error ?: conclude(&relay, status);
}
