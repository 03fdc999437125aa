#include "preload/environment.h"

#include <limits.h>
#include <stdatomic.h>

#include "preload/loadable.h"

#pragma weak environ
#pragma weak syscall

#define VARIABLE "LD_PRELOAD="
#define SEPARATORS ": "

/* The variable as the process got it, and the same without this library; or both are empty. */
static char shown[PATH_MAX], hidden[PATH_MAX];

static char *_Atomic replaced;	/* what was in the place of @shown */
static atomic_uint shell_count; /* of the calls that are between showing and hiding */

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

bool environment_has_library(void)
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

/* Adds each item of @list but ours to @to, with a colon after it. */
static char *add_others(char *to, const char *list)
{
	while (*list) {
		const size_t length = strcspn(list, SEPARATORS);
		const bool is_last = !list[length];

		if (length && !is_our_item(list, length)) {
			to = (char *)memcpy(to, list, length) + length;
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

char **environment_prepare(char *const *variables, void *room, bool is_loadable)
{
	const size_t count = count_variables(variables);
	char **copy = room, **kept = copy, *list = (char *)(copy + count + 2);
	char *const start = add_text(list, VARIABLE);
	char *end = start;

	if (is_loadable && environment_has_library())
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

/* What follows @prefix in @text, or NULL. */
static const char *skip(const char *text, const char *prefix)
{
	while (text && *prefix && *prefix == *text)
		prefix++, text++;
	return *prefix ? NULL : text;
}

/* It goes by the text, since a program that sets its title first copies its variables. */
void environment_show(void)
{
	atomic_fetch_add(&shell_count, 1);
	if (!loadable_by(LOADABLE_SHELL) || !environment_has_library())
		return;
	for (char **each = environ; *shown && each && *each; each++) {
		char *variable = *each;

		if (strncmp(variable, hidden, sizeof(hidden)) == 0) {
			replaced = variable;
			*each = shown;
			return;
		}
	}
}

void environment_hide(void)
{
	if (atomic_fetch_sub(&shell_count, 1) > 1)
		return;
	for (char **each = environ; each && *each; each++) {
		if (*each == shown)
			*each = replaced;
	}
}

/* A program that sets its title may take all up to the last variable's end, so none must move. */
static void shorten_in_place(char *variable, const char *text)
{
	for (char *rest = add_text(variable, text); *rest; rest++)
		*rest = '\0';
}

/*
 * The C library may not have set environ yet. A constructor's arguments are then right only if the
 * variables follow the words, since musl and Android 7's bionic pass none.
 */
static char **find_variables(int count, char **words, char **variables)
{
	if (&environ && environ)
		return environ;
	return count > 0 && variables == words + count + 1 ? variables : NULL;
}

/* The array keeps its length, since Go looks for what lies behind it. */
__attribute__((constructor)) static void hide_at_start(int count, char **words, char **variables)
{
	for (char **each = find_variables(count, words, variables); each && *each; each++) {
		const char *others = skip(skip(*each, VARIABLE), preload_settings.path);

		if (others && (!*others || *others++ == ':') && strlen(*each) < sizeof(shown)) {
			add_text(shown, *each);
			add_text(add_text(hidden, VARIABLE), others);
			shorten_in_place(*each, hidden);
			return;
		}
	}
}
