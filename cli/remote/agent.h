/* The agent of --adb and --ssh: a command on the remote machine, which ends with its connection. */
#pragma once

#include <sys/types.h>

#include "core/error.h"

/* Whether a command's words are the ones with which a client starts an agent. */
bool agent_is_asked_for(int argc, char **argv);

/*
 * Reads the user's words, runs @command with them, and tells the client its exit status. Standard
 * input is empty meanwhile.
 */
int agent_run(int (*command)(int argc, char **argv));

/* Whether that is under way. The words still have --adb or --ssh, but this is the machine. */
bool agent_is_running(void);

/*
 * From now on the client's Ctrl-C is a SIGINT here, and a lost connection ends this process. When
 * this process ends, so do @command and its descendants. That is a child not yet released, or 0.
 */
MUST_CHECK struct error *agent_watch(pid_t command);
