/*
 * The tracker is the first stage. It keeps the table of processes up to date with the events, and
 * gives each sample its thread's name and the code that its process had at that moment: the space,
 * the generated code and the runtimes.
 *
 * A recorder's samples come in order, so the table has the answer. Those of the library's caller
 * may come late, or be of a process that no events tell of. For them the tracker also has a history
 * of spaces, and the processes that it does not follow.
 */
#pragma once

#include "core/stage.h"
#include "pipeline/options.h"
#include "pipeline/track/space_runtimes.h"
#include "pipeline/track/unfollowed.h"

struct tracker {
	struct stage stage;
	const struct pipeline_options *options;
	struct catalog *catalog;
	struct store *store;
	struct process_table processes;

	/* Only if the options ask for a history. */
	struct history history;
	struct unfollowed unfollowed;
	struct space_runtimes space_runtimes;
	struct space *empty;
};

/* The arguments must outlive it. It is freed as a stage. Returns NULL without memory. */
struct tracker *tracker_new(const struct pipeline_options *options, struct catalog *catalog,
			    struct store *store);

/* Does the stage's work on @event, but does not pass it on. */
MUST_CHECK struct error *tracker_apply(struct tracker *tracker, struct event *event);
