#include "cli/remote/agent.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>

#include "cli/cli.h"
#include "cli/remote/protocol.h"
#include "cli/stop.h"
#include "core/vector.h"

#define GRACE_STEP_MS 20
#define GRACE_STEPS 50

/* Static, because the thread that reads it runs until the process ends. */
static struct {
	int fd;	     /* the client's input, or -1 */
	pid_t group; /* the command's, or 0 */
} watched = { .fd = -1 };

typedef VECTOR(char *) word_list; /* ended by NULL */

/* Returns false if the connection is lost. */
static bool read_byte(int fd, char *byte)
{
	struct pollfd readable = { .fd = fd, .events = POLLIN };

	return TEMP_FAILURE_RETRY(poll(&readable, 1, AGENT_SILENCE_MS)) > 0 &&
	       TEMP_FAILURE_RETRY(read(fd, byte, 1)) == 1;
}

/* Returns NULL if the connection is lost, or without memory. */
static char *read_word(int fd)
{
	CLEANUP(buffer_deinit) struct buffer text = { 0 };
	char byte;

	do {
		if (!read_byte(fd, &byte))
			return NULL;
		buffer_u8(&text, byte);
	} while (byte);
	return text.failed ? NULL : (char *)TAKE(text.bytes);
}

static bool read_words(int fd, word_list *words)
{
	OWNED(free) char *count = read_word(fd);
	size_t left = count ? strtoul(count, NULL, 10) : 0;

	for (; left; left--) {
		OWNED(free) char *word = read_word(fd);

		if (!word || !vector_push(words, TAKE(word)))
			return false;
	}
	return words->count && vector_push(words, NULL);
}

static void free_words(word_list *words)
{
	vector_for_each(word, words)
		free(*word);
	vector_deinit(words);
}

static struct error *greet(word_list *words)
{
	watched.fd = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	if (watched.fd < 0 || !freopen("/dev/null", "r", stdin))
		return error_system(errno, "cannot take over standard input");
	if (!read_words(watched.fd, words))
		return error_new(EINVAL,
				 AGENT_FLAG " is for dwprof's own use: give --ssh or --adb");
	fputs(AGENT_HELLO, stdout);
	fflush(stdout);
	return NULL;
}

bool agent_is_asked_for(int argc, char **argv)
{
	return argc == 2 && strcmp(argv[1], AGENT_FLAG) == 0;
}

int agent_run(int (*command)(int argc, char **argv))
{
	CLEANUP(free_words) word_list words = { 0 };
	int status = cli_exit_status(greet(&words));

	if (status)
		return status;
	status = command((int)words.count - 1, words.items);
	printf(AGENT_GOODBYE "%c", status);
	fflush(stdout);
	return status;
}

bool agent_is_running(void)
{
	return watched.fd >= 0;
}

static void end_group(pid_t group)
{
	if (!group || kill(-group, SIGTERM))
		return;
	for (int i = 0; i < GRACE_STEPS && kill(-group, 0) == 0; i++)
		poll(NULL, 0, GRACE_STEP_MS);
	kill(-group, SIGKILL);
}

/* Without the connection nothing more can be saved, and the recorder may be stuck in a write. */
static void *watch(void *unused)
{
	unsigned interrupts = 0;
	char byte;

	while (read_byte(watched.fd, &byte)) {
		if (byte != AGENT_INTERRUPT)
			continue;
		kill(getpid(), SIGINT);
		if (++interrupts == 1)
			continue;
		stop_is_urgent = true;
		end_group(watched.group);
	}
	_exit(EXIT_FAILURE);
}

/*
 * A process of its own ends the command once this one has gone, even by SIGKILL. The command
 * would otherwise hold the connection open. This end of the pipe is never closed before that.
 */
static struct error *guard_command(pid_t command)
{
	OWNED(close) int watched_end = -1;
	int ends[2];
	pid_t guard;

	if (setpgid(command, command) || pipe2(ends, O_CLOEXEC))
		return error_system(errno, "cannot watch over the command");
	watched_end = ends[0];
	guard = fork();
	if (guard)
		return guard < 0 ? error_system(errno, "cannot watch over the command") : NULL;
	close(ends[1]);
	TEMP_FAILURE_RETRY(poll(&(struct pollfd){ .fd = watched_end }, 1, -1));
	end_group(command);
	_exit(EXIT_SUCCESS);
}

struct error *agent_watch(pid_t command)
{
	pthread_t thread;
	int code;

	if (command)
		TRY(guard_command(command));
	watched.group = command;
	code = pthread_create(&thread, NULL, watch, NULL);
	if (code)
		return error_system(code, "cannot start a thread");
	pthread_detach(thread);
	return NULL;
}
