/*
 * Defines uprobes in tracefs, since only then can a child inherit a uprobe's perf event.
 *
 * A definition sets no breakpoint, but it keeps its file open, and outlives whoever made it. So a
 * process of its own waits for dwprof to end, however that happens, and then removes them. If that
 * one is killed too, the next recorder does.
 */
#pragma once

#include "sampler/probes/probe.h"

/* All zeros is a set of none. */
struct definitions {
	pid_t remover;	/* if 0, nothing below is set */
	int remover_fd; /* a byte on it, or its closing, sets the remover to work */
	int root_fd;	/* of tracefs */
	int list_fd;	/* its uprobe_events, locked until definitions_publish() */
	char group[48];
	uint32_t count;
};

/* Fails if this user may not write to tracefs. */
MUST_CHECK struct error *definitions_init(struct definitions *definitions);

/* Every perf event on them must be closed first. */
void definitions_deinit(struct definitions *definitions);

/* Defines a uprobe at @place, and gives the @id that opens it as a tracepoint. */
MUST_CHECK struct error *definitions_add(struct definitions *definitions,
					 const struct probe_place *place, uint64_t *id);

/* From now on, another recorder may remove those on which no perf event is open. */
void definitions_publish(struct definitions *definitions);
