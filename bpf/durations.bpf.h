/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Times calls. The stack is copied as a call returns, so one that is left out copies nothing. */
#pragma once

#include "bpf/calls.bpf.h"

static __always_inline void duration_begin(const struct call_hit *hit)
{
	struct call *open = call_find(hit), call = { 0 };

	if (open && open->repeats) {
		open->repeats = 0;
	} else if (hit->site->is_enabled) {
		dwprof_add(&hit->counters->timing, 1);
		call.start_ns = bpf_ktime_get_ns();
		call_begin(hit, &call);
	} else if (open) {
		bpf_map_delete_elem(&open_calls, &hit->key);
	}
}

static __always_inline void duration_end(struct call_hit *hit)
{
	const __u64 now_ns = bpf_ktime_get_ns();
	struct call call;
	__u64 length_ns;

	if (!call_end(hit, &call) || !hit->site->is_enabled)
		return;
	dwprof_add(&hit->counters->timing, -1);
	length_ns = now_ns - call.start_ns;
	if (length_ns >= probe_config.min_call_ns &&
	    (!probe_config.max_call_ns || length_ns <= probe_config.max_call_ns))
		hit->period = length_ns ?: 1;
}

static __noinline int duration_follow(struct call_hit *hit)
{
	struct call *call;

	call_locate(hit);
	if (hit->site->roles & CALL_BEGINS)
		duration_begin(hit);
	call = hit->site->roles & CALL_REPEATS ? call_find(hit) : 0;
	if (call)
		call->repeats = 1;
	duration_end(hit);
	return 0;
}
