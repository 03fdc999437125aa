/* Copies the live stacks of a thread that is standing still, as the BPF program would. */
#pragma once

#include "core/arena.h"
#include "core/error.h"
#include "core/vector.h"
#include "sampler/ptrace/registers.h"

struct memory_region {
	uint64_t start;
	uint64_t end;
};

/* Serves the threads of one process. All zeros is a new one. */
struct memory {
	VECTOR(struct memory_region) regions;
	struct arena copies;
};

/* Gives @snapshot, which has its registers, ranges that are valid until the next call. */
MUST_CHECK struct error *memory_copy_stacks(struct memory *memory, uint32_t tid,
					    const struct thread_landmarks *landmarks,
					    struct snapshot *snapshot);
void memory_deinit(struct memory *memory);
