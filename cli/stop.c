#include "cli/stop.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "core/clock.h"

/* timeout(1) signals its child and then its whole group, which is one request. */
#define SAME_REQUEST_NS (20 * NS_PER_MS)

#define MESSAGE_PATIENCE_MS 1000

atomic_bool stop_is_signalled;
atomic_bool stop_is_urgent;

static _Atomic uint64_t first_request_ns;
static int stop_fd = -1;
static pid_t awaited_child;

/* A shell that execs dwprof can leave it other children. */
static bool child_has_ended(void)
{
	siginfo_t info = { 0 };

	return waitid(P_PID, awaited_child, &info, WEXITED | WNOHANG | WNOWAIT) == 0 && info.si_pid;
}

static void count_request(void)
{
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);

	if (!first_request_ns)
		first_request_ns = now_ns;
	else if (now_ns > first_request_ns + SAME_REQUEST_NS)
		stop_is_urgent = true;
}

static void ask_to_stop(int number)
{
	int saved = errno;

	if (number == SIGINT || number == SIGTERM)
		count_request();
	if (number != SIGCHLD)
		stop_is_signalled = true;
	if (number != SIGCHLD || child_has_ended())
		eventfd_write(stop_fd, 1);
	errno = saved;
}

/* Under nohup(1), a hang-up is not meant to end anything. */
static bool survives_hangup(void)
{
	struct sigaction action;

	return sigaction(SIGHUP, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

void stop_watch_output(struct output *output)
{
	struct stat status;

	if (fstat(output->fd, &status) || S_ISREG(status.st_mode))
		return;
	output->must_end = &stop_is_signalled;
	output->patience_ms = STOP_PATIENCE_MS;
}

/* The stream's lock lets one thread in at a time. */
static ssize_t write_message(void *cookie, const char *text, size_t size)
{
	static bool has_stalled;
	struct output output = { STDERR_FILENO, "standard error", .must_end = &stop_is_signalled,
				 .patience_ms = has_stalled ? 0 : MESSAGE_PATIENCE_MS };
	OWNED(error_free) struct error *error = output_write(&output, text, size);

	has_stalled = error && error->code == ETIMEDOUT;
	return (ssize_t)size;
}

/* Replacing the stream covers the libraries' messages too. */
static struct error *watch_messages(void)
{
	FILE *stream = fopencookie(NULL, "w", (cookie_io_functions_t){ .write = write_message });

	TRY_ALLOC(stream);
	setvbuf(stream, NULL, _IONBF, 0);
	stderr = stream;
	return NULL;
}

struct error *stop_on_signals(pid_t child, int *fd)
{
	const struct sigaction action = { .sa_handler = ask_to_stop,
					  .sa_flags = SA_RESTART | SA_NOCLDSTOP };

	*fd = stop_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (stop_fd < 0)
		return error_system(errno, "cannot wait for signals");
	TRY(watch_messages());
	sigaction(SIGINT, &action, NULL);
	sigaction(SIGTERM, &action, NULL);
	awaited_child = child;
	if (child)
		sigaction(SIGCHLD, &action, NULL);
	if (!survives_hangup())
		sigaction(SIGHUP, &action, NULL);
	return NULL;
}

bool stop_is_asked(int timeout_ms)
{
	struct pollfd readable = { .fd = stop_fd, .events = POLLIN };

	return TEMP_FAILURE_RETRY(poll(&readable, 1, timeout_ms)) > 0;
}
