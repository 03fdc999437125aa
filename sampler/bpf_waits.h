/* Loads and drives the BPF programs that record waits into the sampler's rings. */
#pragma once

#include "bpf/waits.h"
#include "sampler/bpf_sampler.h"
#include "sampler/fitting.h"

struct bpf_waits;

/* @sampler must outlive the result, which is NULL if no trigger of @fitting is of waits. */
MUST_CHECK struct error *bpf_waits_new(struct bpf_sampler *sampler,
				       const struct bpf_sampler_setup *setup,
				       const struct fitting *fitting, struct bpf_waits **waits);
void bpf_waits_free(struct bpf_waits *waits);
DEFINE_OWNED(struct bpf_waits, bpf_waits_free)

/* Starts to follow the scheduler, or goes on after a WAITS_SWEEP_END. */
MUST_CHECK struct error *bpf_waits_start(struct bpf_waits *waits);

/* Does nothing unless started. Whatever has to leave the rings to make room goes to @overflow. */
MUST_CHECK struct error *bpf_waits_sweep(struct bpf_waits *waits, enum waits_sweep sweep,
					 struct batch *overflow);
