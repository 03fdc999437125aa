// SPDX-License-Identifier: MIT OR GPL-2.0-only
/*
 * Sweeps over all threads, for the waits that outlast either end of a recording. The makefile
 * defines DWPROF_OTHER_THREADS for this file: see dwprof_read_user().
 */
#include <linux/bpf.h>

#include "bpf/waits.bpf.h"

#define MAX_CGROUP_DEPTH 64

/* What an iterator returns to be run on the same thread again, by the next read. */
#define TRY_AGAIN 1

/* The most that one read adds to a ring, give or take a stack. */
#define STEP_BYTES (4 << 20)

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct bpf_iter__task___sleepers {
	struct task_struct___dwprof *task;
};

struct task_struct___sleepers {
	struct {
		__u32 cpu;
	} thread_info;
	unsigned int __state;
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
static __always_inline struct waiter *begin_wait(struct task_struct___sleepers *task)
{
	__u64 number = wait_number(task), born_ns = BPF_CORE_READ(task, start_time);
	__u64 start_ns = born_ns > control.since_ns ? born_ns : control.since_ns;
	__u32 cpu_number = 0, state = state_of(BPF_CORE_READ(task, __state));
	const struct waits_cpu *cpu;
	struct waiter *waiter;

	if (bpf_core_field_exists(task->thread_info.cpu))
		cpu_number = BPF_CORE_READ(task, thread_info.cpu);
	cpu = cpu_at(cpu_number);
	if (!number || !cpu || cpu->is_excluded || is_exiting((void *)task) ||
	    !is_target((void *)task))
		return 0;
	waiter = find_waiter(task) ?: add_waiter(task);
	if (!waiter || __sync_val_compare_and_swap(&waiter->unrecorded_ns, 0, start_ns))
		return 0;
	waiter->start_ns = start_ns;
	waiter->cpu = cpu_number;
	waiter->state = state;
	waiter->shift = 0;
	if (wait_number(task) == number)
		return waiter;
	__sync_val_compare_and_swap(&waiter->unrecorded_ns, start_ns, 0);
	if (is_exiting((void *)task))
		remove_waiter(task);
	return 0;
}

static __always_inline int is_due(const struct waiter *waiter, __u64 since_ns, __u64 now_ns)
{
	return since_ns && since_ns + control.split_ns < now_ns &&
	       is_length_wanted(now_ns - waiter->start_ns);
}

/* Fails if the scheduler's programs have changed it. */
static __always_inline int move_start(struct waiter *waiter, __u64 from_ns, __u64 to_ns)
{
	return __sync_val_compare_and_swap(&waiter->unrecorded_ns, from_ns, to_ns) == from_ns;
}

static __always_inline int must_pause(void *ring)
{
	__u64 held = bpf_ringbuf_query(ring, BPF_RB_AVAIL_DATA);

	if (control.sweep == WAITS_SWEEP_START && !copies_early())
		return 0;
	return held > STEP_BYTES || held > 2 * (__u64)config.wakeup_bytes;
}

/* It is attached anew for each sweep, so it needs no stub: see WRITER_PROGRAM. */
SEC("iter.s/task")
int sweep_writer(struct bpf_iter__task___sleepers *context)
{
	struct task_struct___dwprof *task = context->task;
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
	since_ns = waiter->unrecorded_ns;
	now_ns = within_recording(bpf_ktime_get_ns());
	if (control.sweep == WAITS_SWEEP_START ? !copies_early()
					       : !is_due(waiter, since_ns, now_ns))
		return 0;
	message = message_about(task, waiter, WAITS_STACK);
	send_stacks(context, ring, &message);
	/* If the thread has resumed meanwhile, the copy may be torn, and its wait is recorded. */
	if (control.sweep == WAITS_SWEEP_START ||
	    !move_start(waiter, since_ns, is_last ? 0 : now_ns))
		return 0;
	message.period = now_ns - since_ns;
	message.note.part = is_last || !copies_early() ? WAITS_END : WAITS_SO_FAR;
	result = send_length(ring, &message);
	/* Others have filled the ring meanwhile, so this time is left for the next try. */
	if (result == DWPROF_RING_FULL && move_start(waiter, is_last ? 0 : now_ns, since_ns))
		return TRY_AGAIN;
	count(result);
	return 0;
}
