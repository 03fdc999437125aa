/*
 * Starts programs in every way. The current folder has it as "starts", as the 32-bit "narrow", as
 * "static", and as the interpreter of "script". Its arguments:
 *
 *	all		start them all
 *	tell NAME	print NAME if dwprof's library is loaded
 *	close NAME	close all further descriptors, and run "starts tell NAME"
 *	title NAME	tell, and wipe the arguments and variables, as a daemon does to set its title
 */
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define FIRST_FREE_FD 3
#define FD_LIMIT 1024

#define WORDS(...) ((char *[]){ __VA_ARGS__, NULL })
#define TELL(name) WORDS("starts", "tell", name)

#define IN_CHILD(call)            \
	do {                      \
		if (!fork()) {    \
			call;     \
			_exit(1); \
		}                 \
		wait_for_child(); \
	} while (0)

static void require(int condition)
{
	if (!condition)
		abort();
}

#ifdef REPLACES_STRINGS
/* As a sanitizer's, it is not for the preloaded library's use. */
int strncmp(const char *left, const char *right, size_t limit)
{
	abort();
}
#endif

static void wait_for_child(void)
{
	int status;

	require(wait(&status) > 0 && status == 0);
}

static void tell(const char *name)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	char line[1024];

	while (fgets(line, sizeof(line), maps)) {
		if (strstr(line, "dwprof-heap")) {
			puts(name);
			return;
		}
	}
}

static void clear_title(char **words)
{
	char **last = environ;

	while (last[1])
		last++;
	memset(words[0], 0, *last + strlen(*last) - words[0]);
}

static void close_and_run(char *name)
{
	for (int fd = FIRST_FREE_FD; fd < FD_LIMIT; fd++)
		close(fd);
	syscall(SYS_execve, "./starts", TELL(name), environ);
}

/* It empties @actions. */
static void spawn(const char *name, posix_spawn_file_actions_t *actions, char **words)
{
	require(!posix_spawnp(&(pid_t){ 0 }, name, actions, NULL, words, environ));
	wait_for_child();
	posix_spawn_file_actions_destroy(actions);
	posix_spawn_file_actions_init(actions);
}

static void spawn_all(void)
{
	posix_spawn_file_actions_t actions;

	posix_spawn_file_actions_init(&actions);
	spawn("narrow", &actions, TELL("wrong"));
	for (int fd = FIRST_FREE_FD; fd < FD_LIMIT; fd++)
		posix_spawn_file_actions_addclose(&actions, fd);
	spawn("starts", &actions, TELL("close"));
	posix_spawn_file_actions_addclosefrom_np(&actions, FIRST_FREE_FD);
	spawn("./starts", &actions, TELL("close_from"));
	for (int fd = FD_LIMIT - 100; fd < FD_LIMIT - 10; fd++)
		posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, fd);
	spawn("./starts", &actions, TELL("wrong"));
}

/* NOLINTBEGIN(cert-env33-c) */
static void start_all(void)
{
	setenv("PATH", "/nowhere::/bin", 1);
	IN_CHILD(execv("./starts", TELL("exec")));
	IN_CHILD(execvp("starts", TELL("search")));
	IN_CHILD(execv("./starts", WORDS("starts", "title", "title")));
	IN_CHILD(fexecve(open("starts", O_RDONLY), TELL("descriptor"), environ));
	require(!system("./narrow tell wrong && ./starts tell system"));
	require(!system("ulimit -v 12000 && ./starts tell limited"));
	for (char **each = environ; *each; each++) /* as a program does that sets its title */
		*each = strdup(*each);
	require(!pclose(popen("./starts tell popen", "w")));
	IN_CHILD(execv("./script", WORDS("script")));
	IN_CHILD(execv("./static", WORDS("static", "close", "wrong")));
	IN_CHILD(close_and_run("wrong"));
	spawn_all();
}
/* NOLINTEND(cert-env33-c) */

int main(int argc, char **argv)
{
	if (!strcmp(argv[1], "all"))
		start_all();
	else if (!strcmp(argv[1], "close"))
		close_and_run(argv[2]);
	else
		tell(argv[2]);
	if (!strcmp(argv[1], "title"))
		clear_title(argv);
	return 0;
}
