/* The far side of --adb and --ssh: a recorder that lives only as long as its connection. */
#pragma once

#include <sys/types.h>

#include "core/error.h"
#include "core/vector.h"

struct agent {
	VECTOR(char *) words; /* ended by NULL */
	int fd;
};

/* Reads the user's words. Standard input is empty afterwards, for the sake of a command. */
MUST_CHECK struct error *agent_init(struct agent *agent);
void agent_deinit(struct agent *agent);

/*
 * From now on the near side's Ctrl-C is a SIGINT here, and a cut ends this process. Its end is also
 * that of @command, a child which has not yet been released or 0, and of all that this has started.
 */
MUST_CHECK struct error *agent_watch(const struct agent *agent, pid_t command);

/* Tells the near side the exit status. */
void agent_finish(int status);
