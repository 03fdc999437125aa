/*
 * Tells the user of the programs that the targets execute, and whose heap is out of reach: they map
 * neither the preloaded library nor an allocator that has probes.
 */
#pragma once

#include "core/batch.h"
#include "core/map.h"
#include "core/pairs.h"
#include "sampler/probes/probe.h"

/* All zeros is one that has nothing to do. */
struct heap_coverage {
	struct notes *notes;
	struct map files;      /* by inode: what mapping each does for a process */
	struct pairs programs; /* those that are running, by their processes */
	struct map named;      /* the hashes of the names that the user has been told of */
	bool is_ending;	       /* the owner sets it, for the last batch */
};

MUST_CHECK struct error *heap_coverage_init(struct heap_coverage *coverage,
					    const probe_list *probes, struct notes *notes);
void heap_coverage_deinit(struct heap_coverage *coverage);

/* Takes each sorted and filtered batch, which reaches to @now_ns. */
MUST_CHECK struct error *heap_coverage_follow(struct heap_coverage *coverage,
					      const struct batch *batch, uint64_t now_ns);
