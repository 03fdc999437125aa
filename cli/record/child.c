#include "cli/record/child.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "cli/cli.h"
#include "core/clock.h"

#define EXIT_NOT_RUN 127
#define EXIT_BY_SIGNAL 128

#define GRACE_S 5
#define POLL_US 2000

static _Noreturn void run(int fd, char **command)
{
	char byte;
	int code;

	if (TEMP_FAILURE_RETRY(read(fd, &byte, 1)) == 1) {
		execvp(command[0], command);
		code = errno;
		send(fd, &code, sizeof(code), MSG_NOSIGNAL);
	}
	_exit(EXIT_NOT_RUN);
}

/* Whatever started dwprof may have blocked it, and the command's end would then go unnoticed. */
static void unblock_sigchld(void)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGCHLD);
	pthread_sigmask(SIG_UNBLOCK, &set, NULL);
}

struct error *child_prepare(struct child *child, char **command, enum child_streams kind)
{
	OWNED(close) int null = -1, ours = -1, theirs = -1;
	int fds[2];
	pid_t pid;

	if (kind == CHILD_SPARES_TERMINAL && (null = open("/dev/null", O_RDWR | O_CLOEXEC)) < 0)
		return error_system(errno, "cannot open /dev/null");
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, fds))
		return error_system(errno, "cannot start %s", command[0]);
	ours = fds[0];
	theirs = fds[1];
	pid = fork();
	if (pid < 0)
		return error_system(errno, "cannot start %s", command[0]);
	if (pid == 0) {
		close(ours);
		if (kind == CHILD_SPARES_STDOUT)
			dup2(STDERR_FILENO, STDOUT_FILENO);
		for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
			if (kind == CHILD_SPARES_TERMINAL && isatty(fd))
				dup2(null, fd);
		}
		run(theirs, command);
	}
	unblock_sigchld();
	*child = (struct child){ .pid = pid, .fd = take_fd(&ours), .name = command[0] };
	return NULL;
}

struct error *child_release(struct child *child)
{
	int code;

	if (!child->pid)
		return NULL;
	if (send(child->fd, "", 1, MSG_NOSIGNAL) != 1)
		return error_system(errno, "cannot start %s", child->name);
	if (TEMP_FAILURE_RETRY(read(child->fd, &code, sizeof(code))) == sizeof(code))
		return error_system(code, "cannot run %s", child->name);
	child->is_released = true;
	return NULL;
}

static bool ends_within(pid_t pid, uint64_t patience_ns, int *status)
{
	uint64_t deadline_ns = clock_ns(CLOCK_MONOTONIC) + patience_ns;

	while (waitpid(pid, status, WNOHANG) == 0) {
		if (clock_ns(CLOCK_MONOTONIC) >= deadline_ns)
			return false;
		usleep(POLL_US);
	}
	return true;
}

static int shell_status(int status)
{
	return WIFSIGNALED(status) ? EXIT_BY_SIGNAL + WTERMSIG(status) : WEXITSTATUS(status);
}

static int end_command(pid_t pid, const char *name)
{
	int status = 0;

	kill(pid, SIGTERM);
	kill(pid, SIGCONT); /* a stopped process would not act on the other */
	if (ends_within(pid, GRACE_S * NS_PER_S, &status))
		return WIFSIGNALED(status) && WTERMSIG(status) == SIGTERM ? EXIT_SUCCESS
									  : shell_status(status);
	if (kill(pid, SIGKILL)) {
		cli_say("%s runs on: cannot end it: %s", name, strerror(errno));
	} else {
		cli_say("killed %s, which had not ended %d s after SIGTERM", name, GRACE_S);
		ends_within(pid, GRACE_S * NS_PER_S, &status);
	}
	return EXIT_SUCCESS;
}

int child_finish(struct child *child)
{
	pid_t pid = child->pid;
	int status = 0;

	if (!pid)
		return EXIT_SUCCESS;
	child->pid = 0;
	close(child->fd);
	return ends_within(pid, 0, &status) ? shell_status(status) : end_command(pid, child->name);
}
