/* Copies the live stacks of a thread that is standing still, as the BPF program would. */
#pragma once

#include "bpf/walker.h"
#include "core/arena.h"
#include "core/buffer.h"
#include "core/error.h"
#include "core/event.h"
#include "sampler/ptrace/registers.h"
#include "sampler/targets/proc_maps.h"

/* Serves the threads of one process. All zeros is a new one. */
struct memory {
	size_t max_bytes; /* to copy for a thread; if 0, as much as a snapshot holds */
	struct proc_maps maps;
	struct arena copies;
	uint32_t
		own_range; /* of the latest snapshot: the first, unless that is a handler's stack */
	struct buffer calls;
	struct page_cache *cache; /* for the walkers; NULL until one has run */
};

typedef VECTOR(struct walker_description) walker_descriptions;

/* Gives @snapshot, which has its registers, ranges that are valid until the next call. */
MUST_CHECK struct error *memory_copy_stacks(struct memory *memory, uint32_t tid,
					    const struct thread_landmarks *landmarks,
					    struct snapshot *snapshot);

/* Then gives the @sample of that snapshot what the @walkers of its process find, for as long. */
MUST_CHECK struct error *memory_add_calls(struct memory *memory, uint32_t tid,
					  const struct thread_landmarks *landmarks,
					  walker_runner *run, const walker_descriptions *walkers,
					  struct sample *sample);
void memory_deinit(struct memory *memory);
