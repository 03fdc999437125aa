/*
 * Finds the code for a sample that the library's caller brings. The mappings come from the caller,
 * from the events up to the sample's time, or else from /proc.
 */
#pragma once

#include "pipeline/track/space_runtimes.h"
#include "pipeline/track/unfollowed.h"

struct code_sources {
	const struct process_table *processes;
	const struct history *history;
	struct unfollowed *unfollowed;
	struct space *empty;
	struct space_runtimes *runtimes;
};

/*
 * Gives the sample its space, its generated code and its runtimes. It leaves *@is_found false
 * instead if the table of processes is as it was at the sample's time. A CHAIN_TO_NAME may have the
 * time 0, which stands for its process's last moment; it fails with ESRCH if it needs mappings and
 * there are none.
 */
MUST_CHECK struct error *late_sample_find_code(const struct code_sources *sources,
					       struct event *event, bool *is_found);
