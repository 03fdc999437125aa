/*
 * Confines the breakpoints of uprobes to the targets, and to all that these go on to start.
 *
 * The kernel sets a breakpoint in each process that has a thread with a perf event for it. So every
 * thread of the targets gets one that its descendants inherit, and a child has the breakpoint from
 * its first instruction, after an exec too. The events stay disabled, and do nothing else.
 */
#pragma once

#include "core/batch.h"
#include "core/map.h"
#include "sampler/perf_ring.h"
#include "sampler/probes/definitions.h"

/* All zeros is one of no uprobes. */
struct confinement {
	struct definitions definitions;
	VECTOR(struct confined_uprobe {
		const struct probe *probe;
		const struct probe_place *place;
		uint64_t id; /* as a tracepoint */
	}) uprobes;
	VECTOR(int) events;
	struct map execing; /* the threads whose last record is their exec */
	bool is_lifted;	    /* the breakpoints are in every process after all */
};

/* Fails if the kernel, this user's rights or the limit on open files rule it out. */
MUST_CHECK struct error *confinement_init(struct confinement *confinement,
					  const struct sampler_options *options,
					  size_t place_count);

static inline bool confinement_is_in_use(const struct confinement *confinement)
{
	return confinement->definitions.remover;
}

/* Takes the breakpoints out. The programs' events must be closed first. */
void confinement_deinit(struct confinement *confinement);

/*
 * Adds a uprobe, and gives the @attr and @scope of one more event, to carry its BPF program. That
 * one is not inherited, since a copy would detach the program when its thread ends.
 */
MUST_CHECK struct error *confinement_add(struct confinement *confinement, const struct probe *probe,
					 const struct probe_place *place,
					 struct perf_event_attr *attr, struct perf_scope *scope);

/* Sets all the uprobes in the targets that @options names, once the programs are attached. */
MUST_CHECK struct error *confinement_cover(struct confinement *confinement,
					   const struct sampler_options *options);

/* Sets them in every process, if the targets' @batch shows that one has lost its events. */
MUST_CHECK struct error *confinement_follow(struct confinement *confinement,
					    const struct batch *batch, struct notes *notes);
