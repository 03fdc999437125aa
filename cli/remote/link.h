/*
 * Runs shell scripts on the remote machine, through the installed adb or ssh. Options that
 * name neither run them here.
 *
 * Over ssh a script passes through a login shell, which may be csh or fish. So it is one line, and
 * has no backslash or exclamation mark. What the transport and the script print on standard error
 * goes straight to the user.
 */
#pragma once

#include <sys/types.h>

#include "cli/remote/options.h"
#include "core/buffer.h"
#include "core/error.h"

struct link {
	const struct remote_options *options;
	struct buffer shell; /* a command that runs the script in its next word; empty is sh -c */
	const char *folder;  /* shell text for where dwprof is kept */
	const char
		*prologue; /* shell text that the login shell runs before the recorder, or NULL */
};

void link_deinit(struct link *link);

/* What to call the remote machine. */
const char *link_name(const struct link *link);

/* Adds the text that makes and enters the folder, and ends a script if others could change that. */
void link_add_folder_entry(const struct link *link, struct buffer *script);

/* Runs @script with @input_fd as its input, or none for -1. If the script fails, so does this. */
MUST_CHECK struct error *link_ask(const struct link *link, const char *script, int input_fd,
				  struct buffer *answer);

/* Runs a command of adb's own, such as "root". */
MUST_CHECK struct error *link_adb(const struct link *link, const char *command);

/* Whether @answer has @line as one of its lines. */
bool link_answer_has(struct buffer *answer, const char *line);

/* A script that is running. Ctrl-C does not reach it or its transport. */
struct channel {
	pid_t pid;    /* of the transport; 0 when it has been waited for */
	int to, from; /* the script's standard input and output */
	int errors;   /* its standard error, or -1 if that is the user's */
};

#define CHANNEL_INIT                               \
	{                                          \
		.to = -1, .from = -1, .errors = -1 \
	}

MUST_CHECK struct error *link_open(const struct link *link, const char *script, bool takes_errors,
				   struct channel *channel);

/* Closes the script's input, and returns the transport's exit status. */
int channel_finish(struct channel *channel);

/* Kills the transport if it is still there. */
void channel_deinit(struct channel *channel);
