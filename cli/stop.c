#include "cli/stop.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/wait.h>

static int stop_fd = -1;
static pid_t awaited_child;

/* A shell that execs dwprof can leave it other children. */
static bool child_has_ended(void)
{
	siginfo_t info = { 0 };

	return waitid(P_PID, awaited_child, &info, WEXITED | WNOHANG | WNOWAIT) == 0 && info.si_pid;
}

static void ask_to_stop(int number)
{
	int saved = errno;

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
