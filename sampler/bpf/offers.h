/*
 * Before Linux 5.18 a BPF program cannot read another thread's memory. A sweep then offers the
 * registers of each thread that waits (bpf/sleepers.bpf.c), and this copies its stack, with
 * process_vm_readv(2). The thread is not stopped: a copy is dropped if it has run meanwhile.
 */
#pragma once

#include "bpf/waits.h"
#include "core/batch.h"
#include "core/buffer.h"
#include "sampler/options.h"
#include "sampler/ptrace/memory.h"
#include "sampler/targets/cgroup_names.h"

/* So many bytes of stacks are copied between two drains of the rings. */
#define OFFERS_STEP_BYTES (4 * MIB)

/* The owner sets the first four, and leaves the rest zeros. */
struct offers {
	const struct sampler_options *options;
	struct cgroup_names *cgroup_names;
	int waiters_fd; /* the maps of these names */
	int walked_fd;

	struct buffer input;
	uint32_t pid; /* to which the next two belong */
	struct memory memory;
	walker_descriptions walkers;
};

/* Reads some offers from a sweep's @iterator, and adds their samples to @batch. */
MUST_CHECK struct error *offers_take(struct offers *offers, int iterator, struct batch *batch,
				     bool *is_done);

/* For an @offer that has its record behind it. Set offers->pid to 0 before each step. */
MUST_CHECK struct error *offers_take_one(struct offers *offers, const struct waits_offer *offer,
					 struct batch *batch, size_t *copied_bytes);
void offers_deinit(struct offers *offers);
