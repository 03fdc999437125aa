/*
 * perf's control protocol, by which another program starts and stops the sampling.
 *
 * A command is a line on one descriptor. Once it has taken effect, "ack" is written to another.
 */
#pragma once

#include "sampler/options.h"

#define CONTROL_MAX_LINE 4096

enum control_verb {
	CONTROL_NONE, /* no whole line has come */
	CONTROL_ENABLE,
	CONTROL_DISABLE,
	CONTROL_STOP,
	CONTROL_LIST,
	CONTROL_PING,
	CONTROL_UNKNOWN,
};

struct control_command {
	enum control_verb verb;
	const char *line;
	const char *argument; /* what follows the verb, or NULL */
};

struct control {
	int fd; /* polls as readable when a command has come; or -1 */
	int ack_fd;
	size_t size;
	char line[CONTROL_MAX_LINE];
};

#define CONTROL_INIT ((struct control){ .fd = -1, .ack_fd = -1 })

/* Whether @text is fifo:CONTROL[,ACK] or fd:CONTROL[,ACK], and if not, why. */
MUST_CHECK struct error *control_check(const char *text);

/* Does nothing if @text is NULL. @control needs its deinit even if this fails. */
MUST_CHECK struct error *control_open(struct control *control, const char *text);
void control_deinit(struct control *control);

/* Never blocks. The result's strings last until the next call. */
struct control_command control_next(struct control *control);
void control_acknowledge(const struct control *control);
