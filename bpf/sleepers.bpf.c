// SPDX-License-Identifier: MIT OR GPL-2.0-only
/*
 * Sweeps over all threads, for the waits that outlast either end of a recording. The makefile
 * compiles this file three times.
 *
 * With DWPROF_OTHER_THREADS, which needs Linux 5.18, the program copies their stacks itself.
 *
 * Without, a sweep has two passes. The first offers each thread's registers to user space, which
 * copies the stack (sampler/bpf/offers.h). The second records those waits that have gone on since.
 *
 * DWPROF_LISTED_SWEEP is the same for a kernel without BTF, which has no iterators. User space runs
 * the program for each task in the map "waiters": see sampler/bpf/listed_sweep.h.
 */
#include <linux/bpf.h>

#include "bpf/waits.bpf.h"

#define MAX_CGROUP_DEPTH 64

/* What an iterator returns to be run on the same thread again, by the next read. */
#define TRY_AGAIN 1

/* The most that one read adds to a ring, give or take a stack. */
#define STEP_BYTES (4 << 20)

#ifndef DWPROF_LISTED_SWEEP
#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct bpf_iter_meta___sleepers {
	void *seq;
};

struct bpf_iter__task___sleepers {
	struct bpf_iter_meta___sleepers *meta;
	struct task_struct___dwprof *task;
};

struct task_struct___sleepers {
	struct {
		__u32 cpu;
	} thread_info;
	__u32 cpu;  /* in its place, before Linux 5.16 */
	int on_cpu; /* only with CONFIG_SMP; its size varies */
	unsigned long nvcsw;
	unsigned long nivcsw;
	__u64 start_time;
};

struct cgroup_subsys_state___sleepers {
	struct cgroup_subsys_state___sleepers *parent;
	struct cgroup___dwprof *cgroup;
};

struct cgroup___sleepers {
	struct cgroup_subsys_state___sleepers self;
};

#pragma clang attribute pop

static __always_inline int is_in_cgroup(struct task_struct___dwprof *task)
{
	struct cgroup___dwprof *cgroup = BPF_CORE_READ(task, cgroups, dfl_cgrp);

	for (int i = 0; cgroup && i < MAX_CGROUP_DEPTH; i++) {
		if (BPF_CORE_READ(cgroup, kn, id) == waits_config.cgroup_id)
			return 1;
		cgroup = BPF_CORE_READ((struct cgroup___sleepers *)cgroup, self.parent, cgroup);
	}
	return 0;
}

/* The iterator lists only dwprof's own PID namespace. */
static __always_inline int is_target(struct task_struct___dwprof *task)
{
	__u32 key;

	if (config.filter == SAMPLER_FILTER_NONE)
		return 1;
	if (config.filter == SAMPLER_FILTER_CGROUP)
		return is_in_cgroup(task);
	key = filter_key(task, &config);
	return bpf_map_lookup_elem(&wanted, &key) != 0;
}

/* 0 if the thread runs. Otherwise a number that stays the same until it has run. */
static __always_inline __u64 wait_number(struct task_struct___sleepers *task)
{
	if (task == (void *)bpf_get_current_task() ||
	    (bpf_core_field_exists(task->on_cpu) && BPF_CORE_READ_BITFIELD_PROBED(task, on_cpu)))
		return 0;
	return 1 + BPF_CORE_READ(task, nvcsw) + BPF_CORE_READ(task, nivcsw);
}

/* Does nothing for a thread whose wait the scheduler's programs have seen begin. */
static __noinline struct waiter *begin_wait(struct task_struct___sleepers *task)
{
	__u64 number = wait_number(task), born_ns = BPF_CORE_READ(task, start_time);
	__u64 start_ns = born_ns > control.since_ns ? born_ns : control.since_ns;
	__u32 cpu_number = 0, state = state_of(task_state_of(task));
	const struct waits_cpu *cpu;
	struct waiter *waiter;

	if (bpf_core_field_exists(task->thread_info.cpu))
		cpu_number = BPF_CORE_READ(task, thread_info.cpu);
	else if (bpf_core_field_exists(task->cpu))
		cpu_number = BPF_CORE_READ(task, cpu);
	cpu = cpu_at(cpu_number);
	if (!number || !cpu || cpu->is_excluded || is_exiting((void *)task) ||
	    !is_target((void *)task))
		return 0;
	waiter = find_waiter(task) ?: add_waiter(task);
	if (!waiter || exchange_if(&waiter->unrecorded_ns, 0, start_ns))
		return 0;
	waiter->start_ns = start_ns;
	waiter->cpu = cpu_number;
	waiter->state = state;
	waiter->shift = 0;
	if (wait_number(task) == number)
		return waiter;
	exchange_if(&waiter->unrecorded_ns, start_ns, 0);
	if (is_exiting((void *)task))
		remove_waiter(task);
	return 0;
}

/* No typedef, whose name CO-RE would look for in the kernel. */
#define SWEEP_CONTEXT struct bpf_iter__task___sleepers
#define task_of(context) ((context)->task)
#else
#define SWEEP_CONTEXT struct bpf_raw_tracepoint_args
#define task_of(context) ((void *)(context)->args[0])
#define begin_wait(task) NULL /* see begin_listed_wait() in switches.bpf.c */
#endif

static __always_inline int is_due(const struct waiter *waiter, __u64 since_ns, __u64 now_ns)
{
	return since_ns && since_ns + control.split_ns < now_ns &&
	       is_length_wanted(now_ns - waiter->start_ns);
}

/* Fails if the scheduler's programs have changed it. */
static __always_inline int move_start(struct waiter *waiter, __u64 from_ns, __u64 to_ns)
{
	return exchange_if(&waiter->unrecorded_ns, from_ns, to_ns) == from_ns;
}

static __always_inline int must_pause(void *ring)
{
	__u64 held = bpf_ringbuf_query(ring, BPF_RB_AVAIL_DATA);

	if (control.sweep == WAITS_SWEEP_START && !copies_early())
		return 0;
	return held > STEP_BYTES || held > 2 * (__u64)config.wakeup_bytes;
}

#ifdef DWPROF_OTHER_THREADS
#define SWEEP_SECTION "iter.s/task"

/* Returns whether the wait may be recorded in this pass. */
static __always_inline int give_stacks(SWEEP_CONTEXT *context, void *ring, struct waiter *waiter,
				       const struct message *message)
{
	send_stacks(context, ring, message);
	return 1;
}
#else
#ifdef DWPROF_LISTED_SWEEP
#define SWEEP_SECTION "raw_tp"

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct waits_offer_slot);
} offered SEC(".maps");

static __always_inline void write_offer(SWEEP_CONTEXT *context, const struct waits_offer *offer,
					const void *record)
{
	const __u32 key = 0;
	struct waits_offer_slot *slot = bpf_map_lookup_elem(&offered, &key);

	if (!slot || offer->record_size > sizeof(slot->record))
		return;
	slot->offer = *offer;
	bpf_probe_read_kernel(slot->record, sizeof(slot->record), record);
}
#else
#define SWEEP_SECTION "iter/task"

static __always_inline void write_offer(SWEEP_CONTEXT *context, const struct waits_offer *offer,
					const void *record)
{
	bpf_seq_write(context->meta->seq, offer, sizeof(*offer));
	bpf_seq_write(context->meta->seq, record, offer->record_size % DWPROF_BLOCK_SIZE);
}
#endif

static __always_inline int give_stacks(SWEEP_CONTEXT *context, void *ring, struct waiter *waiter,
				       const struct message *message)
{
	struct dwprof_request request = request_for(context, ring, message);
	struct waits_offer offer = { .task = (__u64)message->task,
				     .start_ns = waiter->start_ns,
				     .thread_pointer = dwprof_thread_pointer(message->task) };
	struct dwprof_thread thread;

	if (!control.is_offering)
		return waiter->offered_ns == offer.start_ns;
	request.stacks = DWPROF_REGISTERS_ALONE;
	waiter->offered_ns = offer.start_ns;
	if (!begin_message(&thread, &request, message))
		return 0;
	offer.record_size = dwprof_begin_body(&thread);
	dwprof_complete(&thread);
	write_offer(context, &offer, thread.job->bytes);
	dwprof_end(&thread);
	return 0;
}
#endif

/* It is attached anew for each sweep, so it needs no stub: see WRITER_PROGRAM. */
SEC(SWEEP_SECTION)
int sweep_writer(SWEEP_CONTEXT *context)
{
	struct task_struct___dwprof *task = task_of(context);
	int is_last = control.sweep == WAITS_SWEEP_END;
	void *ring = ring_of_this_cpu();
	__u64 since_ns, now_ns;
	enum dwprof_result result;
	struct message message;
	struct waiter *waiter;

	if (!task || !ring)
		return 0;
	if (must_pause(ring))
		return TRY_AGAIN;
	waiter = control.sweep == WAITS_SWEEP_START ? begin_wait((void *)task) : find_waiter(task);
	if (!waiter)
		return 0;
	since_ns = dwprof_value_of(&waiter->unrecorded_ns);
	now_ns = within_recording(bpf_ktime_get_ns());
	if (control.sweep == WAITS_SWEEP_START ? !copies_early()
					       : !is_due(waiter, since_ns, now_ns))
		return 0;
	message = message_about(task, waiter, WAITS_STACK);
	message.note.length_ns = now_ns - waiter->start_ns;
	message.note.goes_on = !is_last;
	if (control.sweep == WAITS_SWEEP_SPLIT)
		waiter->is_split = 1;
	/* Or else the copy of the stacks is verified for each kind of sweep. */
	dwprof_forget(&is_last);
	/* If the thread has resumed meanwhile, the copy may be torn, and its wait is recorded. */
	if (!give_stacks(context, ring, waiter, &message) || control.sweep == WAITS_SWEEP_START ||
	    !move_start(waiter, since_ns, is_last ? 0 : now_ns))
		return 0;
	message.period = now_ns - since_ns;
	message.note.part = is_last || !copies_early() ? WAITS_END : WAITS_SO_FAR;
	result = send_length(ring, &message);
	/* Others have filled the ring meanwhile, so this time is left for the next try. */
	if (result == DWPROF_NO_ROOM && move_start(waiter, is_last ? 0 : now_ns, since_ns))
		return TRY_AGAIN;
	count(result);
	return 0;
}
