/* Loads the embedded BPF program, and drains its ring buffer. */
#pragma once

#include "sampler/harvest.h"
#include "sampler/options.h"

struct bpf_sampler;

MUST_CHECK struct error *bpf_sampler_load(const struct sampler_options *options, uint32_t cpu_count,
					  struct bpf_sampler **sampler);
void bpf_sampler_free(struct bpf_sampler *sampler);
DEFINE_OWNED(struct bpf_sampler, bpf_sampler_free)

/* The program, to attach to perf events. */
int bpf_sampler_program_fd(const struct bpf_sampler *sampler);

/* The ring, which wakes a poller when it is filling up. */
int bpf_sampler_ring_fd(const struct bpf_sampler *sampler);

/* Takes the samples up to the horizon, and the count of those lost. */
MUST_CHECK struct error *bpf_sampler_drain(struct bpf_sampler *sampler, struct harvest *harvest);
