/*
 * Errors as values, and notes for what is worth saying but is no failure.
 *
 * A function that can fail returns NULL or an error that the caller then owns. Only cli/ prints.
 * A message says what failed, on what, and what to do about it, in one or two lines.
 */
#pragma once

#include <errno.h>

#include "core/base.h"
#include "core/cleanup.h"

struct error {
	int code; /* a positive errno value */
	const char *message;
};

MUST_CHECK PRINTF_LIKE(2, 3)
	__attribute__((returns_nonnull)) struct error *error_new(int code, const char *format, ...);

/* As error_new(), with the system's text for @code after a colon. */
MUST_CHECK PRINTF_LIKE(2, 3)
	__attribute__((returns_nonnull)) struct error *error_system(int code, const char *format,
								    ...);

/* Consumes @cause, and puts some context and a colon before its message. */
MUST_CHECK PRINTF_LIKE(2, 3)
	__attribute__((returns_nonnull)) struct error *error_wrap(struct error *cause,
								  const char *format, ...);

MUST_CHECK __attribute__((returns_nonnull)) struct error *error_no_memory(void);

/* For a part that the makefile has left out. @what is its name for a user, such as "web server". */
MUST_CHECK __attribute__((returns_nonnull)) struct error *error_left_out(const char *what);

/* Returns @first, or @second if there is none; frees the one that is left. */
MUST_CHECK struct error *error_first(struct error *first, struct error *second);

void error_free(struct error *error);
DEFINE_OWNED(struct error, error_free)

/* Returns from the calling function if @call fails. */
#define TRY(call)                                \
	do {                                     \
		struct error *failure_ = (call); \
		if (unlikely(failure_))          \
			return failure_;         \
	} while (0)

/* The same for the result of an allocation, which is NULL or false when memory has run out. */
#define TRY_ALLOC(result)                         \
	do {                                      \
		if (unlikely(!(result)))          \
			return error_no_memory(); \
	} while (0)

/*
 * The same for a library that gives one result for bad input and for a lack of memory. Only errno
 * tells them apart, so set that to 0 before the call.
 */
#define TRY_ALLOC_IN_LIBRARY(result) TRY_ALLOC((result) || errno != ENOMEM)

/* Where notes go. The text may hold a target's names, unescaped. Any thread may add a note. */
struct notes {
	void (*emit)(struct notes *notes, const char *text);
};

/* Does nothing if @notes is NULL. */
PRINTF_LIKE(2, 3) void notes_add(struct notes *notes, const char *format, ...);
