/* What can be told of a command's program before it runs. */
#pragma once

#include <limits.h>

#include "core/error.h"

/* Goes through the executable files that execvp(3) would try. Only @name is set at first. */
struct command_search {
	const char *name;
	const char *folders; /* those that are left */
	char path[PATH_MAX];
};

/* Returns whether there is one more, which is then in @search->path. */
bool command_search_next(struct command_search *search);

/* Adds a note if the kernel will take the events off the thread that executes the command. */
void command_explain(const char *name, struct notes *notes);
