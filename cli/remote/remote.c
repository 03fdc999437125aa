#include "cli/remote/remote.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/wait.h>

#include "cli/cli.h"
#include "cli/remote/android.h"
#include "cli/remote/install.h"
#include "cli/remote/protocol.h"
#include "cli/stop.h"
#include "core/clock.h"
#include "formats/destination.h"

#define SSH_FOLDER "\"${XDG_CACHE_HOME:-$HOME/.cache}/dwprof\""

#define CUT "the connection to %s was cut, or the recorder there was killed"

#define EXIT_POLL_MS 2

#define BLOCK_SIZE (64 * KIB)
#define HELLO_SIZE (sizeof(AGENT_HELLO) - 1)
#define GOODBYE_SIZE (sizeof(AGENT_GOODBYE) - 1)

struct relay {
	const struct link *link;
	struct destination *destination;
	struct channel channel;
	int stop_fd;
	struct buffer unsent;
	struct buffer held; /* received, and not yet known to be part of the recording */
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

/* @extra, unless it is NULL, comes first so that the user's words overrule it. */
static void add_words(struct buffer *to, int argc, char **argv, const char *extra)
{
	buffer_printf(to, "%d%c%s%c", argc + !!extra, '\0', argv[0], '\0');
	if (extra)
		buffer_add(to, extra, strlen(extra) + 1);
	for (int i = 1; i < argc; i++)
		buffer_add(to, argv[i], strlen(argv[i]) + 1);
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
	struct output *output = &relay->destination->output;

	if (!size)
		return NULL;
	buffer_add(&output->pending, relay->held.bytes, size);
	drop(&relay->held, size);
	TRY(output_flush(output));
	return destination_commit(relay->destination);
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

	cli_size_text(&line, relay->destination->output.written);
	buffer_text(&line, " (Ctrl-C stops)");
	cli_show_status(buffer_string(&line));
}

/* The first two Ctrl-Cs are passed on to the agent. The third stops waiting for it. */
static struct error *pass_on_interrupt(struct relay *relay)
{
	eventfd_t count;

	eventfd_read(relay->stop_fd, &count);
	hide_status(relay);
	if (!relay->has_begun || relay->interrupts == 2)
		return error_new(EINTR, "interrupted while waiting for %s", link_name(relay->link));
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
	if (relay->shows_status && relay->destination->output.written)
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
			{ .fd = relay->stop_fd, .events = POLLIN },
			{ .fd = relay->unsent.size ? relay->channel.to : -1, .events = POLLOUT },
		};

		poll(fds, ARRAY_SIZE(fds), AGENT_ALIVE_INTERVAL_MS);
		if (fds[0].revents)
			TRY(receive_some(relay));
		if (fds[1].revents && !relay->has_ended)
			TRY(pass_on_interrupt(relay));
		if (fds[2].revents)
			send_some(relay);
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
		poll(NULL, 0, EXIT_POLL_MS);
	}
	return channel_finish(channel);
}

static struct error *conclude(struct relay *relay, int *status)
{
	const struct output *output = &relay->destination->output;
	const char *machine = link_name(relay->link);
	int transport_status = finish_transport(relay);

	if (relay->has_begun && relay->held.size == GOODBYE_SIZE + 1) {
		*status = relay->held.bytes[GOODBYE_SIZE];
		return destination_close(relay->destination);
	}
	if (output->written) {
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

static struct error *run_recorder(struct relay *relay, const char *script, int *status)
{
	struct error *error;

	TRY(link_open(relay->link, script, &relay->channel));
	fcntl(relay->channel.to, F_SETFL, O_NONBLOCK);
	error = relay_until_end(relay);
	hide_status(relay);
	return error ?: conclude(relay, status);
}

/* An existing path is not opened: a FIFO's reader would take the close for the end. */
static struct error *check_output(const char *path)
{
	CLEANUP(destination_deinit) struct destination trial = DESTINATION_INIT;

	return access(path, F_OK) == 0 ? NULL : destination_open(&trial, path);
}

/* Leaves no file open: until the recorder is about to start, a signal just ends this process. */
static struct error *prepare(struct link *link, const struct record_request *request,
			     struct buffer *script, bool *may_use_bpf)
{
	TRY(check_output(request->output_path));
	if (request->remote.transport == REMOTE_ADB)
		TRY(android_prepare(link, request, may_use_bpf));
	buffer_text(script, "exec ");
	TRY(install_recorder(link, request->is_quiet, script));
	buffer_text(script, " record " AGENT_FLAG);
	return NULL;
}

static bool needs_root(const struct sampler_options *sampler)
{
	return sampler_options_attach(sampler) && !sampler->names.app;
}

static struct error *record(const struct record_request *request, int argc, char **argv,
			    int *status)
{
	CLEANUP(link_deinit) struct link link = { &request->remote, .folder = SSH_FOLDER };
	CLEANUP(destination_deinit) struct destination destination = DESTINATION_INIT;
	CLEANUP(buffer_deinit) struct buffer script = { 0 };
	CLEANUP(relay_deinit) struct relay relay = { &link, &destination, CHANNEL_INIT };
	bool may_use_bpf = true;

	TRY(prepare(&link, request, &script, &may_use_bpf));
	TRY(destination_open(&destination, request->output_path)); /* a FIFO makes this wait */
	TRY(stop_on_signals(0, &relay.stop_fd));
	stop_watch_output(&destination.output);
	relay.shows_status = !request->is_quiet && cli_has_status_line();
	add_words(&relay.unsent, argc, argv, may_use_bpf ? NULL : "--backend=perf");
	TRY(run_recorder(&relay, buffer_string(&script), status));
	if (*status && !destination.output.written && !may_use_bpf && needs_root(&request->sampler))
		cli_say("without root, a device allows a command, the shell's own processes, "
			"or a debuggable app with --app PACKAGE");
	return NULL;
}

int remote_record(const struct record_request *request, int argc, char **argv)
{
	int status = EXIT_SUCCESS;

	return cli_exit_status(record(request, argc, argv, &status)) ?: status;
}
