// SPDX-License-Identifier: MIT OR GPL-2.0-only
/*
 * The programs that follow the scheduler, and record the waits of the targets.
 *
 * A thread's stack does not change while it waits, so it is best copied as the thread resumes, when
 * it is known whether the wait is wanted. Where no program can run then, it is copied as the thread
 * leaves; and a waker's has to be copied early, if the wait may be wanted. If such an early copy
 * may turn out to be unwanted, it waits in a buffer, a stash, and not in the ring.
 */
#include <linux/bpf.h>

#include "bpf/overflow.bpf.h"
#include "bpf/wakers.bpf.h"

#define STASH_TRIES 4
#define STASH_BYTES (32 * 1024 - 2 * sizeof(__u64))

/* A stash holds one record. Its number is its index plus 1; these two numbers mean no stash. */
#define NOT_COPIED 0
#define IN_RING (WAITS_STASH_COUNT + 1)

struct stash {
	__u8 bytes[STASH_BYTES];
	__u64 size;
	__u64 lock;
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, WAITS_STASH_COUNT);
	__type(key, __u32);
	__type(value, struct stash);
} stashes SEC(".maps");

/* With lists_sleepers: the enum waits_state of each target that waited as the recording began. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, WAITS_MAX_THREADS);
	__type(key, __u32);
	__type(value, __u32);
} asleep SEC(".maps");

static __always_inline struct stash *stash_at(__u64 number)
{
	__u32 index = number - 1;

	return number == NOT_COPIED || number == IN_RING ? 0
							 : bpf_map_lookup_elem(&stashes, &index);
}

/* A thread mostly gets the same one again, which is then in the cache. */
DWPROF_VERIFIED_ONCE __u64 take_stash(__u32 tid)
{
	for (__u32 i = 0; i < STASH_TRIES; i++) {
		__u64 number = 1 + (2 * tid + i) % WAITS_STASH_COUNT;
		struct stash *stash = stash_at(number);

		if (stash && dwprof_try_lock(&stash->lock))
			return number;
	}
	return IN_RING;
}

/* Empties *@holder, and sends the record that it had stashed if @ring is not NULL. */
static __noinline int release_stash(__u64 *holder, void *ring)
{
	__u64 number = *holder ? exchange(holder, NOT_COPIED) : NOT_COPIED;
	struct stash *stash = stash_at(number);
	__u64 size;

	if (!stash)
		return number != NOT_COPIED;
	size = stash->size;
	if (ring && size <= sizeof(stash->bytes))
		bpf_ringbuf_output(ring, stash->bytes, size, BPF_RB_NO_WAKEUP);
	dwprof_unlock(&stash->lock);
	return 1;
}

/* Copies the stacks before it is known whether the wait will be recorded, and returns where to. */
static __always_inline __u64 copy_early(void *context, const struct waiter *waiter,
					struct message message)
{
	const int may_be_unwanted = waiter->shift || waits_config.interval_ns > 1 ||
				    waits_config.min_ns || waits_config.max_ns;
	struct dwprof_request request = request_for(context, ring_of_this_cpu(), &message);
	struct dwprof_thread thread;
	__u64 place = IN_RING, size;
	struct stash *stash;

	request.spares_ring = 0;
	if (!request.ring || !begin_message(&thread, &request, &message))
		return IN_RING;
	if (may_be_unwanted && dwprof_size_of(thread.job) <= STASH_BYTES)
		place = take_stash(message.note.tid);
	dwprof_forget(&place);
	stash = stash_at(place);
	if (!stash) {
		dwprof_send(&thread, &request);
		return IN_RING;
	}
	size = stash->size = dwprof_begin_body(&thread);
	dwprof_complete(&thread);
	if (size <= STASH_BYTES)
		bpf_probe_read_kernel(stash->bytes, size, thread.job->bytes);
	dwprof_end(&thread);
	return place;
}

static __always_inline void clear_wait(struct waiter *waiter)
{
	if (copies_early())
		release_stash(&waiter->stash, 0);
	if (waits_config.records_wakers)
		release_stash(&waiter->waker_stash, 0);
	waiter->is_waker_skipped = waiter->is_split = 0;
	waiter->serial++;
}

static __always_inline void record_wait(void *context, struct task_struct___dwprof *task,
					struct waiter *waiter, __u64 weight_ns, __u64 length_ns)
{
	struct message message =
		message_about(task, waiter, copies_early() ? WAITS_END : WAITS_WHOLE);
	enum dwprof_result result = DWPROF_NO_ROOM;
	void *ring = ring_of_this_cpu();

	message.period = weight_ns;
	message.note.length_ns = length_ns;
	if (waits_config.records_wakers && waiter->state != WAITS_PREEMPTED) {
		update_credit(waiter, weight_ns);
		message.note.has_waker = release_stash(&waiter->waker_stash, ring);
	}
	if (copies_early())
		release_stash(&waiter->stash, ring);
	clear_wait(waiter);
	if (!ring)
		return;
	if (!copies_early())
		result = send_stacks(context, ring, &message);
	message.note.part = WAITS_END;
	if (result == DWPROF_NO_ROOM)
		result = send_length(ring, &message);
	count(result == DWPROF_NO_ROOM ? send_overflow(&message) : result);
}

/* A listed thread that resumes, and has not been seen to leave, has waited since the start. */
DWPROF_VERIFIED_ONCE int begin_listed_wait(__u64 task_address)
{
	struct task_struct___dwprof *task = (void *)task_address;
	struct waiter *waiter = find_waiter(task);
	__u32 tid, *state;

	if (control.sweep == WAITS_SWEEP_END || (waiter && waiter->start_ns >= control.since_ns))
		return 0;
	tid = dwprof_task_id(task, config.pid_namespace);
	state = bpf_map_lookup_elem(&asleep, &tid);
	if (!state || is_exiting(task))
		return 0;
	waiter = waiter ?: add_waiter(task);
	if (waiter) {
		waiter->cpu = bpf_get_smp_processor_id();
		waiter->state = *state;
		waiter->shift = 0;
		waiter->start_ns = waiter->unrecorded_ns = control.since_ns;
	}
	bpf_map_delete_elem(&asleep, &tid);
	return 0;
}

/* A sweep may be recording the same wait. The one that takes its start time records it. */
static __always_inline void end_wait(void *context, struct task_struct___dwprof *task,
				     struct waits_cpu *cpu)
{
	__u64 since_ns, end_ns, weight_ns = 0;
	struct waiter *waiter;

	if (waits_config.lists_sleepers) {
		__u64 address = (__u64)task;

		/* From Linux 5.15 the verifier may know it as a pointer, and so as no number. */
		dwprof_forget(&address);
		begin_listed_wait(address);
	}
	waiter = find_waiter(task);
	if (!waiter)
		return;
	since_ns = exchange(&waiter->unrecorded_ns, 0);
	end_ns = within_recording(cpu->switch_ns);
	if (since_ns && since_ns < end_ns && is_length_wanted(end_ns - waiter->start_ns))
		weight_ns = weigh(waiter, end_ns - since_ns);
	if (weight_ns)
		record_wait(context, task, waiter, weight_ns,
			    end_ns - (waiter->is_split ? waiter->start_ns : since_ns));
	else
		clear_wait(waiter);
}

static __always_inline int is_idle(void)
{
	return !bpf_get_current_pid_tgid();
}

static __always_inline int is_target(struct task_struct___dwprof *task)
{
	return filter_admits(&config) && (config.filter == SAMPLER_FILTER_PROCESSES ||
					  dwprof_task_id(task, config.pid_namespace));
}

static __noinline struct waiter *begin_wait(struct task_struct___dwprof *task,
					    struct waits_cpu *cpu, __u32 task_state)
{
	struct waiter *waiter = find_waiter(task);

	if (waiter && is_exiting(task)) {
		release_stash(&waiter->waker_stash, 0);
		remove_waiter(task);
		return 0;
	}
	if (cpu->is_excluded || control.sweep == WAITS_SWEEP_END)
		return 0;
	/* A thread that was a target stays one, unless it can move to another cgroup. */
	if ((!waiter || config.filter == SAMPLER_FILTER_CGROUP) && !is_target(task))
		return 0;
	if (!waiter && !is_exiting(task))
		waiter = add_waiter(task);
	if (!waiter)
		return 0;
	fit_interval(cpu, cpu->switch_ns);
	waiter->shift = cpu->shift;
	waiter->cpu = bpf_get_smp_processor_id();
	waiter->state = state_of(task_state);
	waiter->phase_index = phase_index_of(task);
	waiter->start_ns = waiter->unrecorded_ns = cpu->switch_ns;
	return waiter;
}

/* The arguments are whether it is a preemption, the current task, the next, and its state. */
static __always_inline __u32 state_at_switch(struct bpf_raw_tracepoint_args *context)
{
	if ((__u8)context->args[0])
		return 0;
	/* A waker may have changed the task's own by now. */
	return waits_config.has_switch_state ? context->args[3]
					     : task_state_of((void *)context->args[1]);
}

WRITER_PROGRAM("raw_tp/sched_switch", leave_cpu, struct bpf_raw_tracepoint_args *context)
{
	struct task_struct___dwprof *task = dwprof_current_task();
	struct waits_cpu *cpu = cpu_at(bpf_get_smp_processor_id());
	struct waiter *waiter;

	if (!cpu)
		return 0;
	cpu->switch_ns = bpf_ktime_get_ns();
	cpu->next_task = context->args[2];
	if (is_idle())
		return 0;
	waiter = begin_wait(task, cpu, state_at_switch(context));
	if (waiter && copies_early())
		waiter->stash =
			copy_early(context, waiter, message_about(task, waiter, WAITS_STACK));
	return 0;
}

/* For WAITS_SWITCH. It is attached after leave_cpu. */
SEC("raw_tp/sched_switch")
int enter_cpu(struct bpf_raw_tracepoint_args *context)
{
	struct waits_cpu *cpu = cpu_at(bpf_get_smp_processor_id());

	if (cpu)
		end_wait(context, (void *)context->args[2], cpu);
	return 0;
}

static __always_inline void resume_current(void *context)
{
	struct task_struct___dwprof *task = dwprof_current_task();
	struct waits_cpu *cpu = cpu_at(bpf_get_smp_processor_id());

	if (!cpu || is_idle())
		return;
	/* If leave_cpu has not run for this switch, the time is still that of an earlier one. */
	if (cpu->next_task != (__u64)task)
		cpu->switch_ns = bpf_ktime_get_ns();
	end_wait(context, task, cpu);
}

/* The first argument is whether the scheduler has switched threads. */
WRITER_PROGRAM("raw_tp/sched_exit_tp", resume, struct bpf_raw_tracepoint_args *context)
{
	if ((__u8)context->args[0])
		resume_current(context);
	return 0;
}

/* For WAITS_KPROBE. That function is the first that a thread calls once it has its CPU again. */
WRITER_PROGRAM("kprobe", finish_switch, void *context)
{
	resume_current(context);
	return 0;
}

/* This runs in the waker, perhaps before the thread in the argument has quite left its CPU. */
WRITER_PROGRAM("raw_tp/sched_waking", wake, struct bpf_raw_tracepoint_args *context)
{
	struct task_struct___dwprof *sleeper = (void *)context->args[0];
	struct waiter *waiter = find_waiter(sleeper);
	__u64 copy = NOT_COPIED, older, is_wanted;
	struct message message;

	if (!waiter)
		return 0;
	is_wanted = is_waker_wanted(waiter);
	dwprof_forget(&is_wanted);
	waiter->is_waker_skipped = !is_wanted;
	if (is_wanted) {
		message = message_about(sleeper, waiter, WAITS_WAKER);
		message.task = dwprof_current_task();
		message.note.is_bystander = !is_target(message.task);
		copy = copy_early(context, waiter, message);
	}
	older = exchange(&waiter->waker_stash, copy);
	release_stash(&older, 0);
	return 0;
}

/* For lists_sleepers. A new thread, the second argument, may have the id of a listed one. */
SEC("raw_tp/sched_process_fork")
int unlist(struct bpf_raw_tracepoint_args *context)
{
	__u32 tid = dwprof_task_id((void *)context->args[1], config.pid_namespace);

	bpf_map_delete_elem(&asleep, &tid);
	return 0;
}
