/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Pairs a function's return with its call, for timed calls and for an allocator's.
 *
 * No return address is rewritten, as a uretprobe's would be. The probes are on the instructions
 * that return (sampler/probes/calls.h), where the stack pointer is back at its first value. So that
 * is the key, and it tells apart threads, fibres and the levels of a recursion alike. A call that
 * an exception leaves stays in the map until another takes its place.
 */
#pragma once

#include "bpf/calls.h"
#include "bpf/hits.bpf.h"
#include "bpf/payloads.bpf.h"

struct call_key {
	__u32 process;
	__u32 trigger;
	__u64 goroutine; /* or 0 */
	__u64 place;
};

struct call {
	__u64 entry; /* the function's address */
	__u64 return_address;
	union {
		struct {
			__u64 start_ns;
			__u64 repeats;
		};
		struct {
			__u64 size;
			__u64 block_place;
			__u64 old_block;
			__u64 old_id;
			__u64 is_counted; /* 1 if it began while the heap was being sampled */
		};
	};
};

struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 1);
	__type(key, struct call_key);
	__type(value, struct call);
} open_calls SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct call_counters);
} call_counters SEC(".maps");

/* A hit at a site that has a role, and the sample that it may lead to. */
struct call_hit {
	void *context;
	const struct probe_site *site;
	struct call_counters *counters;
	struct call_key key;
	__u64 return_address;

	__u64 period; /* 0 if there is to be no sample */
	__u64 entry;  /* unless 0: the sample shows the thread as it was there */
	__u64 block_id;
};

static __noinline __u64 call_argument(const struct call_hit *hit, enum call_argument which)
{
	return evaluate(hit->context, &hit->site->arguments[which]);
}

static __always_inline __u64 call_hit_address(const struct call_hit *hit)
{
	return kernel_word(hit->context, DWPROF_PT_REGS_PC);
}

/*
 * Another tool's uretprobe replaces the return address between a call's beginning and its end. Once
 * the call has returned through that, the kernel has forgotten the true one, which is where we are.
 */
static __always_inline __u64 call_return_address(const struct call_hit *hit, __u64 sp)
{
	const void *task = (const void *)bpf_get_current_task();
	const __u64 word = call_argument(hit, CALL_RETURN_ADDRESS);

	if (!dwprof_uprobes_of(task) || (word ^ dwprof_trampoline(task)) & DWPROF_PLAIN_BITS)
		return word;
	if (hit->site->roles & CALL_RESUMES)
		return call_hit_address(hit);
	/* A link register is sought as if it had been saved, just below the stack pointer. */
	return dwprof_true_return(task, sp - sizeof(word) + DWPROF_CALL_PUSHES, word);
}

/* Go moves a stack as it grows, so there the place is counted from the top, which is in the g. */
static __always_inline void call_locate(struct call_hit *hit)
{
	const __u64 sp = call_argument(hit, CALL_STACK_POINTER);
	const __u64 goroutine = call_argument(hit, CALL_GOROUTINE);
	struct {
		__u64 low, high;
	} stack = { 0 };

	hit->return_address = call_return_address(hit, sp);
	hit->key = (struct call_key){ bpf_get_current_pid_tgid() >> 32, hit->site->trigger, 0, sp };
	if (goroutine)
		bpf_probe_read_user(&stack, sizeof(stack), (void *)goroutine);
	if (sp - stack.low < stack.high - stack.low) {
		hit->key.goroutine = goroutine;
		hit->key.place = stack.high - sp;
	}
}

/* Fails if the site is unknown. Both ends of a call are followed on every CPU, and at all times. */
static __always_inline int call_hit_init(struct call_hit *hit, void *context)
{
	const __u32 number = hit_site_number(context), first = 0;
	const struct probe_site *site = bpf_map_lookup_elem(&probe_sites, &number);
	struct call_counters *counts = bpf_map_lookup_elem(&call_counters, &first);

	if (!site || !counts)
		return 0;
	*hit = (struct call_hit){ .context = context, .site = site, .counters = counts };
	return 1;
}

/* The call that has the hit's place on the stack and its return address, or NULL. */
static __always_inline struct call *call_find(const struct call_hit *hit)
{
	struct call *call = bpf_map_lookup_elem(&open_calls, &hit->key);

	return call && call->return_address == hit->return_address ? call : 0;
}

static __always_inline void call_begin(const struct call_hit *hit, struct call *call)
{
	call->entry = call_hit_address(hit);
	call->return_address = hit->return_address;
	bpf_map_update_elem(&open_calls, &hit->key, call, BPF_ANY);
}

/* Moves the call that returns at this hit to @call. Fails if there is none. */
static __always_inline int call_end(struct call_hit *hit, struct call *call)
{
	const __u32 roles = hit->site->roles;
	const struct call *found;

	if (!(roles & (CALL_RETURNS | CALL_RESUMES)) ||
	    (roles & CALL_RESUMES && hit->return_address != call_hit_address(hit)))
		return 0;
	found = call_find(hit);
	if (!found)
		return 0;
	*call = *found;
	hit->entry = call->entry;
	bpf_map_delete_elem(&open_calls, &hit->key);
	return 1;
}

/*
 * A function that returns has put back all that its callers rely on. So with these two registers
 * the stack is the one that it was called with, whichever tail call it ends in.
 */
static __always_inline void call_rewind(const struct call_hit *hit, struct dwprof_job *job)
{
	if (!hit->entry)
		return;
	job->registers.pc = hit->entry;
	job->registers.sp = call_argument(hit, CALL_STACK_POINTER);
	dwprof_store_registers(&job->registers, job->record.registers);
}
