/* Stands in for the functions that start a process or a program. */
#include <alloca.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "preload/environment.h"
#include "preload/next.h"
#include "preload/sampling.h"

#pragma weak environ

#define PREPARED(variables) environment_prepare(variables, alloca(environment_room(variables)))

typedef int exec_function(const char *file, char *const *words, char *const *variables);

/* The headers' names for the parameters are reserved. */
/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */

/* Children that went on with their parent's random numbers would all choose the same blocks. */
EXPORTED pid_t fork(void)
{
	const pid_t pid = NEXT(fork)();

	if (!pid)
		threads_self()->random = 0;
	return pid;
}

static int run_path(const char *path, char *const *words, char *const *variables)
{
	return NEXT(execve)(path, words, PREPARED(variables));
}

static int run_from_search(const char *name, char *const *words, char *const *variables)
{
	return NEXT(execvpe)(name, words, PREPARED(variables));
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
	return NEXT(fexecve)(fd, words, PREPARED(variables));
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
#define PREPARED_OR_NULL(variables) \
	((variables) ? PREPARED(variables) : (environment_check(), NULL))

EXPORTED int posix_spawn(pid_t *pid, const char *path, const posix_spawn_file_actions_t *actions,
			 const posix_spawnattr_t *attributes, char *const words[],
			 char *const variables[])
{
	return NEXT(posix_spawn)(pid, path, actions, attributes, words,
				 PREPARED_OR_NULL(variables));
}

EXPORTED int posix_spawnp(pid_t *pid, const char *name, const posix_spawn_file_actions_t *actions,
			  const posix_spawnattr_t *attributes, char *const words[],
			  char *const variables[])
{
	return NEXT(posix_spawnp)(pid, name, actions, attributes, words,
				  PREPARED_OR_NULL(variables));
}

EXPORTED int system(const char *command)
{
	environment_check();
	return NEXT(system)(command);
}

EXPORTED FILE *popen(const char *command, const char *mode)
{
	environment_check();
	return NEXT(popen)(command, mode);
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
