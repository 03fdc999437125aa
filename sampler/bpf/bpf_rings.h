/*
 * The ring buffers of the BPF programs, one for each group of CPUs.
 *
 * A ring is locked memory, and takes time to make. So each starts small, and is replaced by a
 * larger one when deep stacks come through it. A thread makes that, and the draining goes on.
 */
#pragma once

#include <bpf/libbpf.h>

#include "sampler/options.h"

#define BPF_RINGS_CPUS_PER_RING 8

struct bpf_rings;

uint32_t bpf_rings_count(uint32_t cpu_limit);

/* The size that each ring starts with. */
uint32_t bpf_rings_first_bytes(const struct sampler_options *options, uint32_t cpu_limit);

/*
 * Puts the rings into the array @map_fd, where the programs find them. @take gets each record, and
 * a negative result from it ends the draining of that ring.
 */
MUST_CHECK struct error *bpf_rings_new(const struct sampler_options *options, uint32_t cpu_limit,
				       int map_fd, ring_buffer_sample_fn take, void *context,
				       struct bpf_rings **rings);
void bpf_rings_free(struct bpf_rings *rings);
DEFINE_OWNED(struct bpf_rings, bpf_rings_free)

/* Wakes an edge-triggered poller when a ring is filling up. */
int bpf_rings_fd(const struct bpf_rings *rings);

void bpf_rings_drain(struct bpf_rings *rings);

/* For @take to call: the ring that is being drained should suit stacks of this size. */
void bpf_rings_expect(struct bpf_rings *rings, uint32_t stack_bytes);
