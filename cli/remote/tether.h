/* The far side of --adb and --ssh: a recorder that lives only as long as its connection. */
#pragma once

#include <sys/types.h>

#include "core/error.h"
#include "core/vector.h"

struct tether {
	VECTOR(char *) words; /* ended by NULL */
	int fd;
	pid_t group; /* the command's, or 0 */
};

/* Reads the user's words. Standard input is empty afterwards, for the sake of a command. */
MUST_CHECK struct error *tether_init(struct tether *tether);
void tether_deinit(struct tether *tether);

/*
 * From now on the near side's Ctrl-C is a SIGINT here, and a cut kills this process and all that
 * @command has started. That is a child which has not yet been released, or 0.
 */
MUST_CHECK struct error *tether_watch(struct tether *tether, pid_t command);

/* Ends what the command has left behind, and tells the near side the exit status. */
void tether_finish(const struct tether *tether, int status);
