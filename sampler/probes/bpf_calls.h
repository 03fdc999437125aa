/*
 * The user's side of the BPF programs that follow calls: their maps, their frees and their losses.
 */
#pragma once

#include "bpf/calls.h"
#include "sampler/drain_round.h"
#include "sampler/probes/probe.h"

struct bpf_object;

/* All zeros is one that has nothing to do. */
struct bpf_calls {
	struct bpf_object *object;
	struct ring_buffer *frees; /* NULL unless the heap is recorded */
	uint64_t stopped_ns;	   /* 0 while it records */
	uint64_t swept_ns;	   /* when ended processes' blocks were last looked for */
	uint64_t swept_blocks;	   /* which the programs still count as watched */
	struct call_counters reported;

	/* While draining. */
	struct drain_round *round;
	struct error *error;
};

/*
 * Gives the maps of @object the sizes that @probes need, before it is loaded. @ring_bytes is the
 * user's choice, or 0. Fails with errno set.
 */
bool bpf_calls_size_maps(struct bpf_object *object, const probe_list *probes, size_t ring_bytes);

MUST_CHECK struct error *bpf_calls_init(struct bpf_calls *calls, struct bpf_object *object,
					const probe_list *probes);
void bpf_calls_deinit(struct bpf_calls *calls);

/*
 * Call it once the triggers are off. Later frees do not count, and the next drain has every loss.
 */
void bpf_calls_stop(struct bpf_calls *calls);

MUST_CHECK struct error *bpf_calls_drain(struct bpf_calls *calls, struct drain_round *round);
