#include "core/text_file.h"

#include <limits.h>
#include <stdarg.h>

#include "core/cleanup.h"

char *text_file_read_at(int folder_fd, const char *format, ...)
{
	OWNED(fclose) FILE *file = NULL;
	OWNED(free) char *text = NULL;
	OWNED(close) int fd = -1;
	char path[PATH_MAX];
	size_t capacity = 0;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(path, sizeof(path), format, arguments);
	va_end(arguments);
	fd = openat(folder_fd, path, O_RDONLY | O_CLOEXEC);
	file = fd < 0 ? NULL : fdopen(fd, "r");
	if (!file)
		return NULL;
	take_fd(&fd);
	return getdelim(&text, &capacity, '\0', file) > 0 ? TAKE(text) : NULL;
}
