/*
 * Joins the parts of a wait into one sample. A backend may deliver the stacks when the wait begins,
 * the waker's stack when it is woken, and the length when it ends. Each part is a sample whose
 * payload is a struct waits_note.
 */
#pragma once

#include "bpf/waits.h"
#include "core/batch.h"
#include "core/pairs.h"
#include "sampler/triggers/trigger_set.h"

#define WAIT_JOINER_EXEC_SLOTS 1024

/* All zeros is one that has nothing to do. */
struct wait_joiner {
	const struct sampler_options *options; /* NULL unless waits are recorded */
	uint32_t wait_trigger;
	uint32_t waker_trigger; /* the same as that of waits, if there is none */
	struct pairs parts;	/* by the waiting thread's id, and WAITS_STACK or WAITS_WAKER */
	uint64_t lost_wakers;
	uint64_t lost_stacks; /* of waits whose time was kept */
	uint64_t disabled_ns; /* unless 0: the perf backend stopped following waits at this time */

	struct wait_joiner_exec {
		uint32_t pid;
		uint64_t time_ns;
	} execs[WAIT_JOINER_EXEC_SLOTS]; /* recent ones, each at its pid's remainder */
};

void wait_joiner_init(struct wait_joiner *joiner, const struct sampler_options *options,
		      const struct trigger_set *set);
void wait_joiner_deinit(struct wait_joiner *joiner);

/* Clears the ids of wakers that are not targets, so that no stage looks into their processes. */
void wait_joiner_hide_bystanders(const struct wait_joiner *joiner, struct batch *batch);

/* Replaces the parts in the sorted @batch, which reaches to @now_ns, with the waits that end. */
MUST_CHECK struct error *wait_joiner_join(struct wait_joiner *joiner, struct batch *batch,
					  uint64_t now_ns);

/* For the perf backend: adds what has passed of the waits that have gone on for @least_ns. */
MUST_CHECK struct error *wait_joiner_sweep(struct wait_joiner *joiner, struct batch *batch,
					   uint64_t now_ns, uint64_t least_ns);
