/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Chooses which hits of a tracepoint or a probe become samples. */
#pragma once

#include "bpf/kernel.bpf.h"
#include "bpf/probe.h"

/* By the cookie that a program was attached with. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct probe_site);
} probe_sites SEC(".maps");

/* Whether each CPU is being sampled: a program runs even while its perf event is disabled. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u8);
} probe_cpus SEC(".maps");

/* NULL while this CPU, or the site, is not being sampled. */
static __always_inline struct probe_site *hit_site(void *context)
{
	__u32 key = bpf_get_smp_processor_id();
	const __u8 *is_on = bpf_map_lookup_elem(&probe_cpus, &key);
	struct probe_site *site;

	if (!is_on || !*is_on)
		return NULL;
	key = bpf_get_attach_cookie(context);
	site = bpf_map_lookup_elem(&probe_sites, &key);
	return site && site->is_enabled ? site : NULL;
}

/*
 * A hit is kept by chance, and weighs the inverse of that chance. As the chance depends on earlier
 * hits alone, each stack's total is unbiased, whatever the bursts, and even if CPUs race here.
 */
static __always_inline __u64 hit_weigh_by_time(struct probe_site *site)
{
	__u64 window = bpf_ktime_get_ns() / site->window_ns, weight;

	if (window != site->window) {
		site->previous_hits = window == site->window + 1 ? site->hits : 0;
		site->window = window;
		site->hits = 0;
	}
	weight = ++site->hits;
	if (weight < site->previous_hits)
		weight = site->previous_hits;
	return bpf_get_prandom_u32() % weight ? 0 : weight;
}

/* How many hits this one stands for, or 0 if it is not to be sampled. */
static __always_inline __u64 hit_weigh(const struct probe_site *site)
{
	struct probe_site *first;
	__u32 key = site->first_site;

	if (site->period == 1)
		return 1;
	first = bpf_map_lookup_elem(&probe_sites, &key);
	if (!first)
		return 0;
	if (first->window_ns)
		return hit_weigh_by_time(first);
	return (__sync_fetch_and_add(&first->hits, 1) + 1) % first->period ? 0 : first->period;
}
