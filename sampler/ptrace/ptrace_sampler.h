/* Takes one sample of each thread of a process, with ptrace. It stops one thread at a time. */
#pragma once

#include "core/batch.h"
#include "sampler/ptrace/memory.h"
#include "sampler/targets/proc.h"

struct ptrace_options {
	uint32_t pid; /* or the id of any of its threads */
	uint32_t max_depth;
	bool uses_libunwind; /* samples have its chains in place of snapshots */
	struct notes *notes;
};

/* The owner sets the options, and the last two between the calls. */
struct ptrace_target {
	const struct ptrace_options *options;
	uint32_t pid;
	id_list tids;
	struct header header;
	walker_runner *run_walker;
	walker_descriptions walkers; /* they run while each thread is stopped */
};

/* Adds the process's mappings and names to @batch, and stops nothing. */
MUST_CHECK struct error *ptrace_describe(struct ptrace_target *target, struct batch *batch);

/* Then adds the samples, and completes the header. */
MUST_CHECK struct error *ptrace_sample(struct ptrace_target *target, struct batch *batch);
void ptrace_target_deinit(struct ptrace_target *target);
