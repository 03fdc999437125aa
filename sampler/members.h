/*
 * Keeps bystanders out of the events.
 *
 * A perf event on a whole CPU reports the mappings and names of all that runs there. Those of other
 * processes are dropped here, before any file is opened. Samples have been filtered by the kernel.
 */
#pragma once

#include "core/batch.h"
#include "core/map.h"

enum membership {
	MEMBERS_ALL,	/* every process that has an id in dwprof's PID namespace */
	MEMBERS_LISTED, /* those that were added, and any that has a sample */
	MEMBERS_FAMILY, /* the same, and their descendants */
};

struct members {
	enum membership membership;
	bool admits_execs; /* the kernel reports only on targets, so whoever execs is one */
	struct map pids;
};

MUST_CHECK struct error *members_add(struct members *members, uint32_t pid);
void members_deinit(struct members *members);

/*
 * Takes the bystanders' events out of the sorted @batch. A process that first shows in a sample, as
 * one that has moved into a cgroup does, is described from /proc just before it.
 */
MUST_CHECK struct error *members_filter(struct members *members, struct batch *batch);
