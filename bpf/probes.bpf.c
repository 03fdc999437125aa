// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* The programs that sample the hits of tracepoints and probes, and the calls between probes. */
#include <linux/bpf.h>

#include "bpf/common.bpf.h"
#include "bpf/durations.bpf.h"
#include "bpf/heap.bpf.h"
#include "bpf/hits.bpf.h"
#include "bpf/payloads.bpf.h"

enum source {
	TRACEPOINT,
	KPROBE,
	UPROBE
};

/*
 * At its first instruction a function has no frame yet, so a walk of frame pointers misses its
 * caller. These two add it.
 */
static __always_inline void add_kernel_caller(void *context, struct dwprof_job *job)
{
	struct dwprof_part *chain = &job->record.kernel_chain;
	const __u64 *from = dwprof_at(job, chain->offset), caller = dwprof_kernel_caller(context);
	__u64 *to = dwprof_head_end(job);

	if (!chain->size || (chain->size > sizeof(caller) && from[1] == caller))
		return;
	bpf_probe_read_kernel(to + 1, chain->size % (2 * DWPROF_KERNEL_CHAIN_ROOM), from);
	to[0] = from[0];
	to[1] = caller;
	*chain = dwprof_add_part(job, chain->size + sizeof(caller));
}

DWPROF_FUNCTION(add_user_caller)
{
	struct dwprof_job *job = thread->job;
	const __u64 sp = job->registers.sp;

	if (job->now.chain_depth)
		job->now.first_caller =
			dwprof_true_return(thread->task, sp, dwprof_word(thread, sp));
	if (job->now.first_caller)
		job->now.body_size = ++job->now.chain_depth * sizeof(__u64);
	return 0;
}

static __always_inline void drop_iterator(struct dwprof_job *job, const struct probe_site *site)
{
	struct dwprof_part *chain = &job->record.kernel_chain;
	const __u64 *leaf = dwprof_at(job, chain->offset);

	if (chain->size && *leaf - site->iterator_start < site->iterator_size) {
		chain->offset += sizeof(*leaf);
		chain->size -= sizeof(*leaf);
	}
}

static __always_inline __u64 kprobe_address(void *context)
{
	if (probe_config.has_cookies)
		return bpf_get_func_ip(context);
	return kernel_word(context, DWPROF_PT_REGS_PC) - DWPROF_KPROBE_PC_AHEAD;
}

static __always_inline void describe_hit(const struct dwprof_thread *thread, void *context,
					 const struct probe_site *site, enum source source)
{
	struct dwprof_job *job = thread->job;

	if (source == TRACEPOINT)
		drop_iterator(job, site);
	if (source == KPROBE)
		add_kernel_caller(context, job);
	/* Where a call leaves its return address in a register, the unwinder looks there. */
	if (DWPROF_CALL_PUSHES != 0 && source == UPROBE && site->is_entry)
		add_user_caller(thread);
	job->record.payload.offset = job->now.head_size;
	if (source == TRACEPOINT)
		write_tracepoint(context, job, site);
	else if (source == KPROBE)
		write_probe(job, site, kprobe_address(context));
	else
		write_uprobe(context, job, site);
	dwprof_add_part(job, job->record.payload.size);
}

static __always_inline int take_hit(void *context, enum source source)
{
	const struct probe_site *site = hit_site(context);
	void *ring = ring_of_this_cpu();
	struct dwprof_request request;
	struct dwprof_thread thread;
	__u64 period;

	if (!site || !ring || !filter_admits_to_the_end(&config) || !is_visible())
		return PASS_ON;
	period = hit_weigh(site);
	dwprof_forget(&period);
	if (!period)
		return PASS_ON;
	request = usual_request(context, ring);
	if (!dwprof_begin(&thread, &request)) {
		count(DWPROF_NO_ROOM);
		return PASS_ON;
	}
	thread.job->record.trigger = site->trigger;
	thread.job->record.period = period;
	dwprof_add_calls(&thread, &request);
	describe_hit(&thread, context, site, source);
	count(dwprof_send(&thread, &request));
	return PASS_ON;
}

WRITER_PROGRAM("tracepoint", take_tracepoint, void *context)
{
	return take_hit(context, TRACEPOINT);
}

WRITER_PROGRAM("kprobe", take_kprobe, void *context)
{
	return take_hit(context, KPROBE);
}

WRITER_PROGRAM("uprobe", take_uprobe, void *context)
{
	return take_hit(context, UPROBE);
}

static __always_inline int take_call(struct call_hit *hit, __u32 payload_size)
{
	void *ring = ring_of_this_cpu();
	struct dwprof_request request;
	struct dwprof_thread thread;

	dwprof_forget(&hit->period);
	dwprof_forget(&hit->entry);
	dwprof_forget(&hit->block_id);
	if (!hit->period || !ring || !hit_site(hit->context) || !is_visible())
		return PASS_ON;
	request = usual_request(hit->context, ring);
	if (!dwprof_begin(&thread, &request)) {
		count(DWPROF_NO_ROOM);
		return PASS_ON;
	}
	thread.job->record.trigger = hit->site->trigger;
	thread.job->record.period = hit->period;
	call_rewind(hit, thread.job);
	dwprof_add_calls(&thread, &request);
	if (DWPROF_CALL_PUSHES != 0)
		add_user_caller(&thread);
	*(__u64 *)dwprof_head_end(thread.job) = hit->block_id;
	thread.job->record.payload = dwprof_add_part(thread.job, payload_size);
	count(dwprof_send(&thread, &request));
	return PASS_ON;
}

WRITER_PROGRAM("uprobe", take_duration, void *context)
{
	struct call_hit hit;

	if (!filter_admits(&config) || !call_hit_init(&hit, context))
		return PASS_ON;
	duration_follow(&hit);
	return take_call(&hit, 0);
}

WRITER_PROGRAM("uprobe", take_block, void *context)
{
	struct call_hit hit;

	if (!call_hit_init(&hit, context))
		return PASS_ON;
	heap_follow(&hit);
	if (!hit.period || !filter_admits(&config))
		return PASS_ON;
	return take_call(&hit, sizeof(hit.block_id));
}
