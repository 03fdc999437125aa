#include "preload/environment.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#pragma weak environ
#pragma weak memmove
#pragma weak strcspn
#pragma weak strlen
#pragma weak strncmp
#pragma weak strstr
#pragma weak syscall

#define VARIABLE "LD_PRELOAD="
#define SEPARATORS ": "

/* By system calls, since old versions of glibc do not export stat(). */
static bool is_library(const char *path)
{
	struct stat status;

	return !syscall(SYS_newfstatat, AT_FDCWD, path, &status, 0) &&
	       status.st_dev == preload_settings.device && status.st_ino == preload_settings.inode;
}

/* Only while the recorder lives, and only if nothing else has the descriptor's number. */
static void reopen(void)
{
	const long wanted = preload_settings.fd;
	long fd, copy;

	if (!is_library(preload_settings.recorder_path))
		return;
	fd = syscall(SYS_openat, AT_FDCWD, preload_settings.recorder_path, O_RDONLY);
	if (fd < 0 || fd == wanted)
		return;
	copy = syscall(SYS_fcntl, fd, F_DUPFD, wanted);
	if (copy >= 0 && copy != wanted)
		syscall(SYS_close, copy);
	syscall(SYS_close, fd);
}

static bool make_reachable(void)
{
	if (!is_library(preload_settings.path))
		reopen();
	return is_library(preload_settings.path) &&
	       !syscall(SYS_fcntl, preload_settings.fd, F_SETFD, 0);
}

static bool is_list(const char *variable)
{
	return strncmp(variable, VARIABLE, sizeof(VARIABLE) - 1) == 0;
}

static bool is_our_item(const char *item, size_t length)
{
	return length == strlen(preload_settings.path) &&
	       strncmp(item, preload_settings.path, length) == 0;
}

/* Adds each item of @list but ours to @to, with a colon after it. @to may be @list itself. */
static char *add_others(char *to, const char *list)
{
	while (*list) {
		const size_t length = strcspn(list, SEPARATORS);
		const bool is_last = !list[length];

		if (length && !is_our_item(list, length)) {
			to = (char *)memmove(to, list, length) + length;
			*to++ = ':';
		}
		if (is_last)
			break;
		list += length + 1;
	}
	return to;
}

static size_t count_variables(char *const *variables)
{
	size_t count = 0;

	while (variables && variables[count])
		count++;
	return count;
}

size_t environment_room(char *const *variables)
{
	const size_t count = count_variables(variables);
	size_t size =
		(count + 2) * sizeof(char *) + sizeof(VARIABLE) + sizeof(preload_settings.path);

	for (size_t i = 0; i < count; i++)
		size += is_list(variables[i]) ? strlen(variables[i]) : 0;
	return size;
}

static char *add_text(char *to, const char *text)
{
	while (*text)
		*to++ = *text++;
	return to;
}

char **environment_prepare(char *const *variables, void *room)
{
	const size_t count = count_variables(variables);
	char **copy = room, **kept = copy, *list = (char *)(copy + count + 2);
	char *const start = add_text(list, VARIABLE);
	char *end = start;

	if (make_reachable())
		end = add_text(add_text(end, preload_settings.path), ":");
	for (size_t i = 0; i < count; i++) {
		if (is_list(variables[i]))
			end = add_others(end, variables[i] + strlen(VARIABLE));
		else
			*kept++ = variables[i];
	}
	if (end > start) {
		end[-1] = '\0';
		*kept++ = list;
	}
	*kept = NULL;
	return copy;
}

void environment_check(void)
{
	if (make_reachable())
		return;
	for (size_t i = 0; environ && environ[i]; i++) {
		char *start, *end;

		/* A string that names our descriptor is no constant, so it can be written. */
		if (!is_list(environ[i]) || !strstr(environ[i], preload_settings.path))
			continue;
		start = environ[i] + strlen(VARIABLE);
		end = add_others(start, start);
		*(end > start ? end - 1 : start) = '\0';
	}
}
