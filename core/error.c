#include "core/error.h"

#include <stdarg.h>
#include <string.h>

/* Room for two paths and the words around them. Longer text is cut. */
#define MESSAGE_MAX (10 * KIB)

static const struct error no_memory = { .code = ENOMEM, .message = "out of memory" };

PRINTF_LIKE(3, 0)
static struct error *compose(int code, const char *cause, const char *format, va_list arguments)
{
	char text[MESSAGE_MAX];
	struct error *error;
	size_t size;

	vsnprintf(text, sizeof(text), format, arguments);
	size = strlen(text) + (cause ? strlen(": ") + strlen(cause) : 0) + 1;
	error = malloc(sizeof(*error) + size);
	if (!error)
		return error_no_memory();
	snprintf((char *)(error + 1), size, "%s%s%s", text, cause ? ": " : "", cause ? cause : "");
	*error = (struct error){ .code = code, .message = (char *)(error + 1) };
	return error;
}

struct error *error_new(int code, const char *format, ...)
{
	struct error *error;
	va_list arguments;

	va_start(arguments, format);
	error = compose(code, NULL, format, arguments);
	va_end(arguments);
	return error;
}

struct error *error_system(int code, const char *format, ...)
{
	struct error *error;
	va_list arguments;
	char reason[128];

	va_start(arguments, format);
	error = compose(code, strerror_r(code, reason, sizeof(reason)), format, arguments);
	va_end(arguments);
	return error;
}

struct error *error_wrap(struct error *cause, const char *format, ...)
{
	struct error *error;
	va_list arguments;

	va_start(arguments, format);
	error = compose(cause->code, cause->message, format, arguments);
	va_end(arguments);
	error_free(cause);
	return error;
}

struct error *error_no_memory(void)
{
	return (struct error *)&no_memory;
}

struct error *error_left_out(const char *what)
{
	return error_new(ENOTSUP,
			 "this build of dwprof has no %s\n"
			 "Use a full build for that: it opens the recordings that this one makes.",
			 what);
}

struct error *error_first(struct error *first, struct error *second)
{
	if (!first)
		return second;
	error_free(second);
	return first;
}

void error_free(struct error *error)
{
	if (error != &no_memory)
		free(error);
}

void notes_add(struct notes *notes, const char *format, ...)
{
	char text[MESSAGE_MAX];
	va_list arguments;

	if (!notes)
		return;
	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	notes->emit(notes, text);
}
