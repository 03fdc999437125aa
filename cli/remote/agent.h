/* The agent of --adb and --ssh: the remote recorder, which ends with its connection. */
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
 * From now on the client's Ctrl-C is a SIGINT here, and a lost connection ends this process. When
 * this process ends, so do @command and its descendants. That is a child not yet released, or 0.
 */
MUST_CHECK struct error *agent_watch(const struct agent *agent, pid_t command);

/* Tells the client the exit status. */
void agent_finish(int status);
