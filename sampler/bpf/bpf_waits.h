/* Loads and drives the BPF programs that record waits into the sampler's rings. */
#pragma once

#include "bpf/waits.h"
#include "sampler/bpf/bpf_sampler.h"
#include "sampler/triggers/trigger_set.h"

struct bpf_waits;

/* @sampler must outlive the result, which is NULL if no trigger of @set is of waits. */
MUST_CHECK struct error *bpf_waits_new(struct bpf_sampler *sampler,
				       const struct bpf_sampler_setup *setup,
				       const struct trigger_set *set, struct bpf_waits **waits);
void bpf_waits_free(struct bpf_waits *waits);
DEFINE_OWNED(struct bpf_waits, bpf_waits_free)

/*
 * Starts or stops to follow the scheduler, and begins the sweep that goes with that. An earlier
 * one may have to be finished first, and what then has to leave the rings goes to @early.
 */
MUST_CHECK struct error *bpf_waits_switch(struct bpf_waits *waits, bool is_on, struct batch *early);

/* Begins a sweep that records the long waits so far, unless one is under way or waits are off. */
MUST_CHECK struct error *bpf_waits_split(struct bpf_waits *waits);

/* A sweep goes in steps, each of which puts a few MiB in a ring or @early. Drain between them. */
bool bpf_waits_is_sweeping(const struct bpf_waits *waits);
MUST_CHECK struct error *bpf_waits_step(struct bpf_waits *waits, struct batch *early);

/* After the rings are drained: takes the lengths of the waits for which they had no room. */
MUST_CHECK struct error *bpf_waits_drain(struct bpf_waits *waits, struct drain_round *round);
