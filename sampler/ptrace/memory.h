/* Copies the live stacks of a thread that is standing still, as the BPF program would. */
#pragma once

#include "core/arena.h"
#include "core/error.h"
#include "sampler/ptrace/registers.h"
#include "sampler/targets/proc_maps.h"

/* Serves the threads of one process. All zeros is a new one. */
struct memory {
	struct proc_maps maps;
	struct arena copies;
};

/* Gives @snapshot, which has its registers, ranges that are valid until the next call. */
MUST_CHECK struct error *memory_copy_stacks(struct memory *memory, uint32_t tid,
					    const struct thread_landmarks *landmarks,
					    struct snapshot *snapshot);
void memory_deinit(struct memory *memory);
