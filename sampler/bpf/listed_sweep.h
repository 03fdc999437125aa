/*
 * Sweeps over the waits that are under way, on a kernel without BTF, which has no task iterators.
 *
 * The sweep's program (bpf/sleepers.bpf.c) is run from here, for each task that has been seen to
 * wait. The others are known only by their ids. So the first sweep lists those that /proc shows
 * waiting, and each has its wait recorded if it resumes.
 */
#pragma once

#include "sampler/bpf/bpf_sampler.h"
#include "sampler/bpf/offers.h"

/* All zeros is one that does nothing. */
struct listed_sweep {
	struct bpf_sampler_setup setup;
	int program_fd;
	int wanted_fd, waiters_fd, asleep_fd, offered_fd; /* the maps of these names */
	VECTOR(uint64_t) tasks;				  /* that this pass has yet to visit */
	bool is_under_way;
};

void listed_sweep_init(struct listed_sweep *sweep, const struct bpf_sampler_setup *setup,
		       const struct bpf_object *switches, const struct bpf_object *sleepers);
void listed_sweep_deinit(struct listed_sweep *sweep);

/* Begins a pass. That of WAITS_SWEEP_START is over at once. */
MUST_CHECK struct error *listed_sweep_begin(struct listed_sweep *sweep,
					    const struct waits_control *control,
					    const struct waits_config *config);

/*
 * Visits some tasks. In the pass that offers, @offers is not NULL, and their stacks go to @batch.
 */
MUST_CHECK struct error *listed_sweep_step(struct listed_sweep *sweep, struct offers *offers,
					   struct batch *batch);
