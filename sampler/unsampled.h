/*
 * Accounts for the CPU time that no sample has seen. The difference between the targets' CPU time
 * and the sum of their samples becomes one more sample, without a stack.
 *
 * With events on threads, each new thread starts a fresh period, so work that is shorter than a
 * period takes no sample. Nor does time in the kernel, for a user who may not sample there. A clock
 * on a CPU misses only the microseconds from a thread's wake-up until it runs on an idle CPU, which
 * the kernel charges to that thread.
 *
 * The targets' time is measured in two ways. Both can fall short, so the greater is taken. The
 * count of their perf events lacks the end of each exit. The times in /proc lack the new
 * descendants that nobody has waited for yet.
 */
#pragma once

#include "sampler/backend.h"

struct unsampled_account {
	const struct perf_group *group;
	bool is_clock;	  /* or else it counts cycles, which /proc does not */
	uint64_t period;  /* of its last true sample */
	uint64_t sampled; /* the periods of its samples, those lost or made here too */
	uint64_t used;	  /* by the targets */
	uint64_t missed;  /* the part of @used that its events have not counted */
	uint64_t settled; /* @used, when a sample was last made here */
};

/* All zeros is one that has nothing to do. */
struct unsampled {
	VECTOR(struct unsampled_account) accounts;
	id_list pids; /* parents first; empty unless all of their time is being sampled */
	uint64_t cpu_before_ns;
	uint64_t steal_before_ns;
	uint64_t due_ns;	/* when to measure again */
	bool counts_bystanders; /* they inherit the events too, so only /proc tells the time */
};

/* For a @backend whose events are open on @pids, and about to start. It must outlive the result. */
MUST_CHECK struct error *unsampled_init(struct unsampled *unsampled, const struct backend *backend,
					const struct trigger_set *set,
					const struct sampler_options *options, const id_list *pids);
void unsampled_deinit(struct unsampled *unsampled);

/* Adds a new target. All its time counts, also that from before it was attached to. */
MUST_CHECK struct error *unsampled_add(struct unsampled *unsampled,
				       const struct sampler_options *options, uint32_t pid);

/* Measures the targets' time now and then, and always if @is_last. Call it before a drain. */
void unsampled_measure(struct unsampled *unsampled, bool is_last);

/* Sums the samples in the drained @batch, and adds one for the time that they lack. */
MUST_CHECK struct error *unsampled_settle(struct unsampled *unsampled, struct batch *batch,
					  uint64_t now_ns);
