/*
 * Confines the breakpoints of uprobes to the targets, and to all that these go on to start.
 *
 * The kernel sets a breakpoint in each process that has a thread with a perf event for it. So every
 * thread of the targets gets one that its descendants inherit, and a child has the breakpoint from
 * its first instruction, after an exec too. The events take no samples.
 */
#pragma once

#include "core/batch.h"
#include "core/map.h"
#include "sampler/perf/perf_ring.h"
#include "sampler/probes/definitions.h"

/* All zeros is an empty one. */
struct confinement {
	const struct sampler_options *options;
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

/* Fails with EOPNOTSUPP if the kernel rules it out. */
MUST_CHECK struct error *confinement_check_kernel(void);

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

MUST_CHECK struct error *confinement_add(struct confinement *confinement, const struct probe *probe,
					 const struct probe_place *place);

/* Gives the targets' threads their events, once all the uprobes are added. */
MUST_CHECK struct error *confinement_cover(struct confinement *confinement);

/*
 * Gives the scope and the @attr of a last event for @place, which sets its breakpoints and is to
 * carry its BPF program. It is not inherited: a copy would detach the program when its thread ends.
 */
struct perf_scope confinement_describe(const struct confinement *confinement,
				       const struct probe_place *place,
				       struct perf_event_attr *attr);

/* Sets the breakpoints in every process, if a target in the filtered @batch has lost its events. */
MUST_CHECK struct error *confinement_follow(struct confinement *confinement,
					    const struct batch *batch);
