/* The client's side of the protocol (protocol.h): runs an agent, and passes on what it sends. */
#pragma once

#include "cli/remote/launch.h"
#include "cli/remote/link.h"
#include "formats/destination.h"

struct relay_job {
	const struct link *link;
	const char *script;	    /* starts the agent */
	const struct buffer *words; /* its first input, or NULL */
	struct output *output;
	struct destination *destination; /* of @output, if that is the user's file */
	int stop_fd;			 /* from stop_on_signals(), or -1 */
	bool shows_status;

	/* Optional: takes the last of what the agent says on standard error, in its place. */
	struct buffer *messages;

	/* Optional: is begun once the agent records, which its first output shows. */
	struct launch *launch;
	bool records_at_hello; /* for an agent that sends nothing until the end */
};

/* Sets @status to the agent's exit status. */
MUST_CHECK struct error *relay_run(const struct relay_job *job, int *status);
