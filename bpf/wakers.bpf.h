/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Chooses the wakers to copy. This has no say in which waits are recorded.
 *
 * At a wake-up it is not yet known whether the wait will be recorded, since its time in the run
 * queue is still to come. So the waker is copied if the wait would be recorded after a further
 * margin of time. A small margin spares copies, but leaves some recorded waits without a waker.
 *
 * Each thread has a credit that limits those. It rises by the time that is recorded with a waker,
 * and falls much faster by the time without. The more credit, the smaller the margin; with none,
 * every waker is copied. So only a fixed share of a thread's waiting time can lack a waker.
 */
#pragma once

#include "bpf/thinning.bpf.h"

/* At most one part in this many of the time. */
#define SHARE_WITHOUT_WAKER 32

/* So much credit takes one nanosecond off the margin. */
#define CREDIT_PER_NS 64

/* A wait of this length is sure to be recorded. */
static __always_inline __u64 full_margin(const struct waiter *waiter)
{
	__u64 interval_ns = interval_of(waiter), min_ns = waits_config.min_ns;

	return interval_ns > min_ns ? interval_ns : min_ns;
}

static __always_inline int is_waker_wanted(struct waiter *waiter)
{
	__u64 since_ns = dwprof_value_of(&waiter->unrecorded_ns), earned_ns, end_ns;
	__u64 margin_ns = full_margin(waiter);
	__s64 credit = waiter->credit;

	/* Without a start, the thread has not quite left its CPU. */
	if (!since_ns || credit <= 0)
		return 1;
	earned_ns = (__u64)credit / CREDIT_PER_NS;
	end_ns = bpf_ktime_get_ns() + (margin_ns > earned_ns ? margin_ns - earned_ns : 0);
	return end_ns - waiter->start_ns >= waits_config.min_ns &&
	       is_chosen(waiter, end_ns - since_ns);
}

/* For a wait that is recorded as @weight_ns. */
static __always_inline void update_credit(struct waiter *waiter, __u64 weight_ns)
{
	__s64 most = CREDIT_PER_NS * full_margin(waiter), credit = waiter->credit + weight_ns;

	if (waiter->is_waker_skipped)
		credit -= SHARE_WITHOUT_WAKER * weight_ns;
	waiter->credit = credit < most ? credit : most;
}
