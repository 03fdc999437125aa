/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Counts the ticks of a CPU's clock that never came.
 *
 * The kernel's timer skips every tick that it is too late for, and says nothing. That happens when
 * a sample takes longer than the period, when the kernel throttles the event, and while another BPF
 * program runs. Only the time between two ticks shows it.
 */
#pragma once

#include <linux/bpf_perf_event.h>

#include "bpf/common.bpf.h"

/* A longer gap is not the work of a sample. It may be a hypervisor's, so it is counted apart. */
#define TICKS_STALL_NS 250000

const volatile struct sampler_clock clock SEC(SAMPLER_CLOCK_SECTION);

/* The times are those for which the event has been enabled. */
struct ticks {
	__u64 due_ns;	 /* when the next tick is expected, or 0 */
	__u64 latest_ns; /* of the latest tick */
	__u32 passed;	 /* periods from the tick before that to it */
	__u32 admitted;	 /* periods that have gone to the targets */

	/* The latest sample's thread, and the size of the calls that its walkers have found. */
	__u32 walked_tid, walked_bytes;
	/* That thread's present round of ticks, of which one is taken. */
	__u32 round_length, round_left, round_choice;
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct ticks);
} own_ticks SEC(".maps");

static __always_inline struct ticks *ticks_of_this_cpu(void)
{
	const __u32 key = 0;

	return bpf_map_lookup_elem(&own_ticks, &key);
}

/* For every tick, a bystander's too. Returns how many were skipped just before it. */
static __always_inline __u64 ticks_find_skipped(struct bpf_perf_event_data *context)
{
	struct ticks *ticks = ticks_of_this_cpu();
	struct bpf_perf_event_value value;
	__u64 skipped = 0;

	if (!ticks || bpf_perf_prog_read_value(context, &value, sizeof(value)))
		return 0;
	ticks->passed = (value.enabled - ticks->latest_ns + clock.period_ns / 2) / clock.period_ns;
	ticks->latest_ns = value.enabled;
	/* A tick is never early, so one that seems early corrects the expected time. */
	if (!ticks->due_ns || value.enabled < ticks->due_ns)
		ticks->due_ns = value.enabled;
	else
		skipped = (value.enabled - ticks->due_ns) / clock.period_ns;
	ticks->due_ns += (skipped + 1) * clock.period_ns;
	return skipped;
}

/*
 * Numbers a target's tick. The time of day would not do: a thread that shares its CPU might then
 * run only in the ticks that are left out.
 */
static __noinline __u32 ticks_number(void)
{
	struct ticks *ticks = ticks_of_this_cpu();

	if (!ticks)
		return 0;
	ticks->admitted += ticks->passed ?: 1;
	return ticks->admitted;
}

/* The latest sample stands for the next @count ticks too, so to skip them is no loss. */
static __always_inline void ticks_allow_late(__u32 count)
{
	struct ticks *ticks = ticks_of_this_cpu();

	if (ticks)
		ticks->due_ns += count * clock.period_ns;
}

static __always_inline void ticks_count_skipped(__u64 skipped)
{
	__u64 gap_ns = skipped * clock.period_ns;

	if (gap_ns < TICKS_STALL_NS) {
		dwprof_add(&counters.skipped_ticks, skipped);
	} else {
		dwprof_add(&counters.stalled_ticks, skipped);
		dwprof_add(&counters.stalled_ns, gap_ns);
	}
}

/* The kernel could leave out user or kernel code itself, but that would look like skipped ticks. */
static __always_inline int ticks_is_level_wanted(struct bpf_perf_event_data *context)
{
	/* Every address in the kernel has its highest bit set. */
	__s64 address = *(__s64 *)((char *)context + DWPROF_PT_REGS_PC);

	return address < 0 ? !clock.excludes_kernel : !clock.excludes_user;
}
