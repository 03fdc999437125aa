#include "cli/stop.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/wait.h>

#include "core/clock.h"

/* timeout(1) signals its child and then its whole group, which is one request. */
#define SAME_REQUEST_NS (20 * NS_PER_MS)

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

struct error *stop_on_signals(pid_t child, int *fd)
{
	const struct sigaction action = { .sa_handler = ask_to_stop,
					  .sa_flags = SA_RESTART | SA_NOCLDSTOP };

	*fd = stop_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (stop_fd < 0)
		return error_system(errno, "cannot wait for signals");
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
