/* Clean-up that is bound to a scope, so that a function can return early. */
#pragma once

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* Calls @function with the variable's address when it goes out of scope: suits every deinit. */
#define CLEANUP(function) __attribute__((cleanup(function)))

/* Makes OWNED(function) available for pointers to @type, which @function releases. */
#define DEFINE_OWNED(type, function)                          \
	static inline void function##_cleanup(type **pointer) \
	{                                                     \
		if (*pointer)                                 \
			function(*pointer);                   \
	}
#define OWNED(function) CLEANUP(function##_cleanup)

/* Moves a pointer or a descriptor out of the variable that owns it. */
#define TAKE(pointer)                                   \
	({                                              \
		__typeof__(pointer) taken_ = (pointer); \
		(pointer) = NULL;                       \
		taken_;                                 \
	})

static inline int take_fd(int *fd)
{
	int taken = *fd;

	*fd = -1;
	return taken;
}

static inline void free_cleanup(void *pointer)
{
	free(*(void **)pointer);
}

static inline void close_cleanup(int *fd)
{
	if (*fd >= 0)
		close(take_fd(fd));
}

DEFINE_OWNED(FILE, fclose)
DEFINE_OWNED(DIR, closedir)
