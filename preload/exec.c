/* Stands in for the functions that start a process or a program. */
#include <alloca.h>
#include <limits.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "preload/environment.h"
#include "preload/loadable.h"
#include "preload/next.h"
#include "preload/sampling.h"
#include "preload/spawn.h"

#pragma weak environ
#pragma weak getenv
#pragma weak snprintf
#pragma weak syscall

#define DEFAULT_PATH "/bin:/usr/bin"

#define PREPARED(variables, is_loadable) \
	environment_prepare(variables, alloca(environment_room(variables)), is_loadable)

typedef int exec_function(const char *file, char *const *words, char *const *variables);

/* The headers' names for the parameters are reserved. */
/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */

/* Children that went on with their parent's random numbers would all choose the same blocks. */
EXPORTED pid_t fork(void)
{
	const pid_t pid = NEXT(fork)();

	if (!pid)
		threads_seed(threads_self());
	return pid;
}

/* Judges the first file that execvp() would run. */
static bool is_loadable_by_name(const char *name)
{
	const char *folder = getenv("PATH") ?: DEFAULT_PATH;
	const size_t size = strlen(name) + 1;
	char *path;

	if (name[strcspn(name, "/")])
		return loadable_by(name);
	if (size > NAME_MAX + 1)
		return false;
	path = alloca(MIN(strlen(folder), PATH_MAX) + 1 + size);
	for (;;) {
		const size_t length = strcspn(folder, ":");

		if (length > PATH_MAX)
			return false;
		memcpy(path, folder, length);
		path[length] = '/';
		memcpy(path + length + (length > 0), name, size);
		if (loadable_is_executable(path))
			return loadable_by(path);
		if (!folder[length])
			return false;
		folder += length + 1;
	}
}

static bool is_loadable_by_descriptor(int fd)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	return loadable_by(path);
}

static int run_path(const char *path, char *const *words, char *const *variables)
{
	return NEXT(execve)(path, words, PREPARED(variables, loadable_by(path)));
}

static int run_from_search(const char *name, char *const *words, char *const *variables)
{
	return NEXT(execvpe)(name, words, PREPARED(variables, is_loadable_by_name(name)));
}

EXPORTED int execve(const char *path, char *const words[], char *const variables[])
{
	return run_path(path, words, variables);
}

EXPORTED int execv(const char *path, char *const words[])
{
	return run_path(path, words, environ);
}

EXPORTED int execvpe(const char *name, char *const words[], char *const variables[])
{
	return run_from_search(name, words, variables);
}

EXPORTED int execvp(const char *name, char *const words[])
{
	return run_from_search(name, words, environ);
}

EXPORTED int fexecve(int fd, char *const words[], char *const variables[])
{
	return NEXT(fexecve)(fd, words, PREPARED(variables, is_loadable_by_descriptor(fd)));
}

/* The words end with NULL. If @has_variables, the environment comes after that. */
static int run_listed(exec_function *run, const char *file, const char *first, va_list rest,
		      bool has_variables)
{
	size_t count = 1;
	va_list counted;
	char **words;

	va_copy(counted, rest);
	for (const char *word = first; word; word = va_arg(counted, char *))
		count++;
	va_end(counted);
	words = alloca(count * sizeof(*words));
	words[0] = (char *)first;
	for (size_t i = 1; i < count; i++)
		words[i] = va_arg(rest, char *);
	return run(file, words, has_variables ? va_arg(rest, char **) : environ);
}

#define DEFINE_LISTED(name, run, has_variables)                             \
	EXPORTED int name(const char *file, const char *first, ...)         \
	{                                                                   \
		va_list rest;                                               \
		int result;                                                 \
                                                                            \
		va_start(rest, first);                                      \
		result = run_listed(run, file, first, rest, has_variables); \
		va_end(rest);                                               \
		return result;                                              \
	}

DEFINE_LISTED(execl, run_path, false)
DEFINE_LISTED(execle, run_path, true)
DEFINE_LISTED(execlp, run_from_search, false)

/* For NULL, glibc gives the program no environment and bionic the process's own. */
#define PREPARED_FOR_SPAWN(variables, is_loadable)                                                \
	((variables)                                                                              \
		 ? PREPARED(variables, (is_loadable) && spawn_keeps_library(actions, attributes)) \
		 : NULL)

EXPORTED int posix_spawn(pid_t *pid, const char *path, const posix_spawn_file_actions_t *actions,
			 const posix_spawnattr_t *attributes, char *const words[],
			 char *const variables[])
{
	return NEXT(posix_spawn)(pid, path, actions, attributes, words,
				 PREPARED_FOR_SPAWN(variables, loadable_by(path)));
}

EXPORTED int posix_spawnp(pid_t *pid, const char *name, const posix_spawn_file_actions_t *actions,
			  const posix_spawnattr_t *attributes, char *const words[],
			  char *const variables[])
{
	return NEXT(posix_spawnp)(pid, name, actions, attributes, words,
				  PREPARED_FOR_SPAWN(variables, is_loadable_by_name(name)));
}

EXPORTED int system(const char *command)
{
	int status;

	environment_show();
	status = NEXT(system)(command);
	environment_hide();
	return status;
}

EXPORTED FILE *popen(const char *command, const char *mode)
{
	FILE *stream;

	environment_show();
	stream = NEXT(popen)(command, mode);
	environment_hide();
	return stream;
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
