/* One perf event, opened for each scope on each CPU, and writing to that CPU's ring. */
#pragma once

#include "sampler/options.h"
#include "sampler/perf_ring.h"

struct perf_group {
	struct perf_event_attr attr;
	int program_fd; /* the BPF program that takes its samples, or -1 */
	VECTOR(int) fds;
};

/* A thread that has gone, or a CPU that has gone offline, is no failure. */
MUST_CHECK struct error *perf_group_open(struct perf_group *group, struct perf_scope scope,
					 const struct perf_ring *ring);

/* These act on the copies that children have inherited too. */
MUST_CHECK struct error *perf_group_enable(const struct perf_group *group);
void perf_group_disable(const struct perf_group *group);
void perf_group_close(struct perf_group *group);
