/*
 * Puts BPF programs on probes. All zeros is a set of none.
 *
 * A program runs for every hit of its probe, whatever the perf event that carries it. So each place
 * needs just one event, which stays disabled, and the program picks the targets and thins the hits.
 * Only descriptors hold the probes, so the kernel removes them however dwprof ends.
 */
#pragma once

#include "sampler/bpf/bpf_sampler.h"
#include "sampler/probes/bpf_calls.h"
#include "sampler/probes/confinement.h"
#include "sampler/triggers/trigger_set.h"

/* Descriptors that keep programs attached: links, or perf events where there are no cookies. */
typedef VECTOR(int) link_list;

/* The breakpoints, while a thread takes them out. */
struct probe_removal {
	link_list links;
	struct confinement confinement;
	pthread_t thread;
	bool has_thread;
};

struct bpf_probes {
	const struct trigger_set *trigger_set;
	const struct sampler_options *options;
	uint32_t cpu_limit;
	bool has_cookies;
	struct bpf_object *object; /* once it is loaded; the sampler owns it */
	struct confinement confinement;
	struct bpf_calls calls;
	struct probe_removal removal;
	link_list tracepoints;
	link_list breakpoints;	 /* kprobes and uprobes */
	uint32_t enabled_count;	 /* of triggers */
	uint64_t kernel_skipped; /* the kernel's count of hits... */
	uint64_t counted_ns;	 /* ...as it was then */
	uint64_t skipped;	 /* of those, the ones to report with the next drain */
};

/* Loads the programs that the probes in @set need, and describes their sites to them. */
MUST_CHECK struct error *bpf_probes_load(struct bpf_probes *probes, struct bpf_sampler *sampler,
					 const struct bpf_sampler_setup *setup,
					 const struct trigger_set *set);

/* @pids are the targets, as they are now. No hit is sampled before its trigger is switched on. */
MUST_CHECK struct error *bpf_probes_attach(struct bpf_probes *probes, const id_list *pids);

/* @resolved is one of the set's probes, and is not so already. */
MUST_CHECK struct error *bpf_probes_switch(struct bpf_probes *probes,
					   const struct resolved_trigger *resolved, bool is_on);

/* Adds the frees of sampled blocks, and as losses the hits and the returns that were missed. */
MUST_CHECK struct error *bpf_probes_drain(struct bpf_probes *probes, struct drain_round *round);

/*
 * Stops the sampling at once, and begins to take the breakpoints out. Tracepoints, which are cheap
 * to keep, stay until the close. Both are slow to remove, and no recording waits for that.
 */
void bpf_probes_stop(struct bpf_probes *probes);
void bpf_probes_close(struct bpf_probes *probes);
