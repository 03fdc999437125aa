/*
 * Finds the processes in which a file reaches the allocator past the preloaded library, as by
 * sdallocx(). A command that starts with such a file gets probes instead, but nothing foretells
 * what it opens or starts.
 */
#pragma once

#include "core/map.h"
#include "pipeline/track/tracker.h"

/* All zeros is one that has found none. */
struct heap_doubts {
	struct map files; /* what each does with extensions */
	struct map pids;  /* those that have been found; the owner removes one that has ended */
	bool has_warned;
};

void heap_doubts_deinit(struct heap_doubts *doubts);

/* Takes each event that @tracker has passed on. */
MUST_CHECK struct error *heap_doubts_follow(struct heap_doubts *doubts,
					    const struct tracker *tracker,
					    const struct event *event);
