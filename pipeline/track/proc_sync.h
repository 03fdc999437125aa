/*
 * Takes from /proc what no record has told the tracker: mappings that mremap() moved, code that was
 * copied to huge pages, and mappings and exits whose records were lost.
 *
 * /proc shows a later moment than a sample's. So a listing fills gaps at once, but overrules a
 * known mapping only once the events have caught up with it and changed nothing.
 *
 * After a loss, nothing says when one file took another's place. So until the events have caught
 * up, a mapping of no file is there: a blank.
 */
#pragma once

#include "pipeline/track/tracker.h"

/* The owner sets the first two, and leaves the rest zeros. */
struct proc_sync {
	struct tracker *tracker;
	struct stage *next; /* is given each event that this makes, after the tracker */

	uint64_t throttled_until_ns;
	VECTOR(struct maps_reading) conflicting; /* those that differ from what is known */
	uint64_t exit_scan_ns;			 /* when the threads were last checked */
	bool wants_exit_scan;			 /* before its time */
	VECTOR(uint64_t) gone; /* the threads that it missed, as map_key(pid, tid) */
};

/*
 * Lists the mappings of a sample's process if its stack suggests that some are missing. If any
 * were, the sample has its new space, and *@has_changed says that it is worth unwinding again.
 */
MUST_CHECK struct error *proc_sync_check_sample(struct proc_sync *sync, struct event *event,
						bool *has_changed);

/* For every other event. */
MUST_CHECK struct error *proc_sync_follow(struct proc_sync *sync, const struct event *event);
void proc_sync_deinit(struct proc_sync *sync);
