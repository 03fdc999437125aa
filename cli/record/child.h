/* The command that `record` runs. It waits before its exec, so that sampling can be set up. */
#pragma once

#include <sys/types.h>

#include "core/error.h"

struct child {
	pid_t pid; /* 0 if there is none, or no more */
	int fd;	   /* a byte sent here releases it; an errno comes back if the exec fails */
	const char *name;
	bool is_released;
};

enum child_streams {
	CHILD_SHARES_ALL,
	CHILD_SPARES_STDOUT,   /* what it prints there goes to standard error */
	CHILD_SPARES_TERMINAL, /* those of its streams that are terminals become /dev/null */
};

MUST_CHECK struct error *child_prepare(struct child *child, char **command,
				       enum child_streams kind);

/* Returns once the command has been executed. */
MUST_CHECK struct error *child_release(struct child *child);

/*
 * Returns the command's exit status as a shell gives it. One that is still running is asked to
 * end, as perf does, and is killed if it has not after some seconds. Both count as success. It does
 * nothing more than once.
 */
int child_finish(struct child *child);
