/*
 * Drops the events of bystanders: processes that are not targets.
 *
 * A perf event on a whole CPU reports the mappings and names of all that runs there. Those of
 * bystanders are dropped here, before any file is opened. The kernel has already filtered the
 * samples.
 */
#pragma once

#include "core/batch.h"
#include "core/map.h"

enum pid_filter_mode {
	PID_FILTER_ALL,		/* every process that has an id in dwprof's PID namespace */
	PID_FILTER_LISTED,	/* those that were added, and any that has a sample */
	PID_FILTER_DESCENDANTS, /* the same, and their descendants */
};

struct pid_filter {
	enum pid_filter_mode mode;
	bool admits_execs; /* the kernel reports only on targets, so whoever execs is one */
	struct map pids;
};

MUST_CHECK struct error *pid_filter_add(struct pid_filter *filter, uint32_t pid);
void pid_filter_deinit(struct pid_filter *filter);

/*
 * Takes the bystanders' events out of the sorted @batch. A process that first shows in a sample, as
 * one that has moved into a cgroup does, is described from /proc just before it.
 */
MUST_CHECK struct error *pid_filter_apply(struct pid_filter *filter, struct batch *batch);
