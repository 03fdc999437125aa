/* One perf event, opened for each scope on each CPU, and writing to that CPU's ring. */
#pragma once

#include "sampler/perf/perf_ring.h"

/* PERF_FORMAT_LOST, which came with Linux 6.0. An older kernel's events are opened without it. */
#define PERF_GROUP_READ_LOST (1U << 4)

struct perf_group {
	struct perf_event_attr attr;
	int program_fd; /* the BPF program that takes its samples, or -1 */
	uint32_t trigger;
	bool is_uninheritable; /* a fork would fail, as it does with a kprobe or a uprobe */
	bool is_on_cpus;       /* or a cgroup; otherwise it is on threads */
	VECTOR(struct perf_group_event {
		int fd;
		uint32_t cpu;
	}) events;
};

#define PERF_GROUP_DUMMY ((struct perf_group){ perf_dummy_attr(), .program_fd = -1 })

/* A thread that has gone, or a CPU that has gone offline, is no failure. */
MUST_CHECK struct error *perf_group_open(struct perf_group *group, struct perf_scope scope,
					 const struct perf_ring *ring);

/*
 * Enables or disables the events, and the copies that children have inherited. The first enabling
 * is left to the exec, if the events were opened for that.
 */
MUST_CHECK struct error *perf_group_switch(struct perf_group *group, bool is_on);
void perf_group_close(struct perf_group *group);

/* Closes all but the first @count events. */
void perf_group_truncate(struct perf_group *group, size_t count);

/* Closes the events on @cpu; and with PERF_ANY_CPU, those whose threads have all ended. */
void perf_group_prune(struct perf_group *group, uint32_t cpu);

struct perf_group_totals {
	uint64_t count;
	uint64_t lost; /* records that found no room, if the events have PERF_GROUP_READ_LOST */
};

struct perf_group_totals perf_group_read(const struct perf_group *group);
