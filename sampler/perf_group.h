/* One perf event, opened for each scope on each CPU, and writing to that CPU's ring. */
#pragma once

#include "sampler/options.h"
#include "sampler/perf_ring.h"

/* PERF_FORMAT_LOST, which came with Linux 6.0. An older kernel's events are opened without it. */
#define PERF_GROUP_READ_LOST (1U << 4)

struct perf_group {
	struct perf_event_attr attr;
	int program_fd; /* the BPF program that takes its samples, or -1 */
	uint32_t trigger;
	bool is_uninheritable; /* a fork would fail, as it does with a kprobe or a uprobe */
	VECTOR(int) fds;
};

/* A thread that has gone, or a CPU that has gone offline, is no failure. */
MUST_CHECK struct error *perf_group_open(struct perf_group *group, struct perf_scope scope,
					 const struct perf_ring *ring);

/*
 * Enables or disables the events, and the copies that children have inherited. The first enabling
 * is left to the exec, if the events were opened for that.
 */
MUST_CHECK struct error *perf_group_switch(struct perf_group *group, bool is_on);
void perf_group_close(struct perf_group *group);

/* How many records found no room, if the events have PERF_GROUP_READ_LOST; else 0. */
uint64_t perf_group_count_lost(const struct perf_group *group);
