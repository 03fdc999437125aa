/* Takes one sample of each thread of a process, with ptrace. It stops one thread at a time. */
#pragma once

#include "core/batch.h"

struct ptrace_options {
	uint32_t pid; /* or the id of any of its threads */
	uint32_t max_depth;
	bool uses_libunwind; /* samples have its chains in place of snapshots */
	struct notes *notes;
};

/* Adds the process's mappings, names and samples to @batch, and fills in @header. */
MUST_CHECK struct error *ptrace_sample(const struct ptrace_options *options, struct batch *batch,
				       struct header *header);
