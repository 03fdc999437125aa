/*
 * Makes the events that only report, such as the side band, cost nothing at a context switch.
 *
 * The kernel stops and starts each of a thread's enabled events at every switch, but passes over a
 * group whose leader is disabled. Whether an event gets records of mappings and forks depends on
 * its own state alone: see perf_iterate_ctx(). So such events join a leader that is never enabled.
 */
#pragma once

#include "sampler/perf/perf_group.h"

struct disabled_leader {
	struct perf_group events;
	bool is_in_use;
};

/* That behaviour is undocumented, so this tests it first. If the test fails, no leader is used. */
struct disabled_leader disabled_leader_new(void);

/* Opens a leader on the CPU of @ring if it is in use, and makes *@scope that of its members. */
MUST_CHECK struct error *disabled_leader_open(struct disabled_leader *leader,
					      struct perf_scope *scope,
					      const struct perf_ring *ring);
