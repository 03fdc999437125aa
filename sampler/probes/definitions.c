#include "sampler/probes/definitions.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "core/clock.h"
#include "core/text.h"
#include "core/text_file.h"
#include "sampler/probes/tracefs.h"

#define GROUP_PREFIX "dwprof_"

/* A killed recorder's events take a while to close, and a definition is busy until then. */
#define RETRY_INTERVAL_NS (50 * NS_PER_MS)
#define MAX_RETRIES 1200

/* Never with O_TRUNC, which would remove everyone's definitions. */
static int open_list(int root)
{
	return openat(root, "uprobe_events", O_WRONLY | O_APPEND | O_CLOEXEC);
}

/* A line begins "p:GROUP/NAME ". The kernel refuses to remove one that is in use. */
static void remove_abandoned(const struct definitions *definitions)
{
	OWNED(free) char *list = text_file_read_at(definitions->root_fd, "uprobe_events");

	for (char *rest = list; rest && *rest;) {
		const char *line = strsep(&rest, "\n");

		if (text_starts_with(line, "p:" GROUP_PREFIX))
			dprintf(definitions->list_fd, "-:%.*s\n", (int)strcspn(line, " ") - 2,
				line + 2);
	}
}

/*
 * The remover shares no descriptor, terminal or name with dwprof, so that it outlives a kill and
 * keeps no pipe open.
 */
static _Noreturn void run_remover(int pipe_fd, int root_fd, const char *command)
{
	const struct timespec interval = { .tv_nsec = RETRY_INTERVAL_NS };
	int list_fd;
	sigset_t all;
	char byte;

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	setsid();
	prctl(PR_SET_NAME, "uprobe-remover");
	dup2(pipe_fd, STDIN_FILENO);
	list_fd = dup2(open_list(root_fd), STDOUT_FILENO);
	syscall(SYS_close_range, STDERR_FILENO, ~0U, 0);
	/* A byte says that dwprof has closed its events, and is waiting. */
	for (int retries = read(STDIN_FILENO, &byte, 1) == 1 ? 0 : MAX_RETRIES;
	     write(list_fd, command, strlen(command)) < 0 && errno == EBUSY && retries; retries--)
		nanosleep(&interval, NULL);
	_exit(0);
}

static struct error *start_remover(struct definitions *definitions)
{
	char command[sizeof(definitions->group) + 8];
	int ends[2], code;
	pid_t pid;

	snprintf(command, sizeof(command), "-:%s/\n", definitions->group);
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return error_system(errno, "cannot start a process");
	pid = fork();
	if (pid == 0)
		run_remover(ends[0], definitions->root_fd, command);
	code = errno;
	close(ends[0]);
	if (pid < 0) {
		close(ends[1]);
		return error_system(code, "cannot start a process");
	}
	definitions->remover = pid;
	definitions->remover_fd = ends[1];
	return NULL;
}

struct error *definitions_init(struct definitions *definitions)
{
	OWNED(close) int root = tracefs_open_writable();
	OWNED(close) int list = root < 0 ? -1 : open_list(root);

	if (list < 0)
		return error_system(errno, "cannot write to uprobe_events in tracefs");
	*definitions = (struct definitions){ .root_fd = root, .list_fd = list };
	/* A process's id is not unique among PID namespaces. */
	snprintf(definitions->group, sizeof(definitions->group), GROUP_PREFIX "%d_%" PRIx64,
		 getpid(), clock_ns(CLOCK_MONOTONIC));
	/* A recorder holds a shared lock while it has definitions that it has yet to use. */
	if (flock(list, LOCK_EX | LOCK_NB) == 0)
		remove_abandoned(definitions);
	if (TEMP_FAILURE_RETRY(flock(list, LOCK_SH)))
		return error_system(errno, "cannot lock uprobe_events in tracefs");
	TRY(start_remover(definitions));
	take_fd(&root);
	take_fd(&list);
	return NULL;
}

void definitions_deinit(struct definitions *definitions)
{
	if (!definitions->remover)
		return;
	send(definitions->remover_fd, "", 1, MSG_NOSIGNAL);
	TEMP_FAILURE_RETRY(waitpid(definitions->remover, NULL, 0));
	close(definitions->remover_fd);
	close(definitions->list_fd);
	close(definitions->root_fd);
	*definitions = (struct definitions){ 0 };
}

struct error *definitions_add(struct definitions *definitions, const struct probe_place *place,
			      uint64_t *id)
{
	uint32_t number = definitions->count++;
	OWNED(free) char *text = NULL;

	if (dprintf(definitions->list_fd, "p:%s/p%u %s:0x%" PRIx64 "(0x%" PRIx64 ")\n",
		    definitions->group, number, place->target, place->file_offset,
		    place->semaphore_offset) < 0)
		return error_system(errno, "cannot define a uprobe in tracefs");
	text = text_file_read_at(definitions->root_fd, "events/%s/p%u/id", definitions->group,
				 number);
	if (!text)
		return error_system(errno, "cannot read a uprobe's id in tracefs");
	*id = strtoull(text, NULL, 10);
	return NULL;
}

void definitions_publish(struct definitions *definitions)
{
	if (definitions->remover)
		flock(definitions->list_fd, LOCK_UN);
}
