/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Chooses which hits of a tracepoint or a probe become samples. */
#pragma once

#include "bpf/atomic.bpf.h"
#include "bpf/probe.h"

const volatile struct probe_config probe_config SEC(PROBE_CONFIG_SECTION);

/* Without cookies, each site has a stub that leaves its number here: see site_stub.h. */
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u32);
} probe_site_hit SEC(".maps");

/* By a site's number, which is the cookie that a program was attached with. */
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

static __always_inline __u32 hit_site_number(void *context)
{
	const __u32 key = 0, *number;

	if (probe_config.has_cookies)
		return bpf_get_attach_cookie(context);
	number = bpf_map_lookup_elem(&probe_site_hit, &key);
	return number ? *number : -1;
}

/* NULL while this CPU, or the site, is not being sampled. */
static __always_inline struct probe_site *hit_site(void *context)
{
	__u32 key = bpf_get_smp_processor_id();
	const __u8 *is_on = bpf_map_lookup_elem(&probe_cpus, &key);
	struct probe_site *site;

	if (!is_on || !*is_on)
		return NULL;
	key = hit_site_number(context);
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

static __always_inline int hit_is_due(const struct probe_site *site)
{
	return (__s64)(dwprof_load(&site->hits) - dwprof_load(&site->sampled_hits) -
		       site->period) >= 0;
}

/* If CPUs race for a sample, one of them takes it, or else the next hit does. */
static __always_inline __u64 hit_weigh_by_count(struct probe_site *site)
{
	__u64 weight;

	dwprof_add(&site->hits, 1);
	if (!hit_is_due(site) || !dwprof_try_lock(&site->lock))
		return 0;
	weight = hit_is_due(site) ? site->period : 0;
	dwprof_add(&site->sampled_hits, weight);
	dwprof_unlock(&site->lock);
	return weight;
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
	return first->window_ns ? hit_weigh_by_time(first) : hit_weigh_by_count(first);
}
