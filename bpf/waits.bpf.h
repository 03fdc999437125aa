/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The waits that are under way, and the records that tell of them. */
#pragma once

#include "bpf/futex.bpf.h"

/* From include/linux/sched.h. */
#define TASK_UNINTERRUPTIBLE 0x2
#define TASK_NOLOAD 0x400
#define PF_EXITING 0x4

#define BYTES_PER_WAIT (512 << 10)

const volatile struct waits_config waits_config SEC(WAITS_CONFIG_SECTION);
struct waits_control control SEC(WAITS_CONTROL_SECTION);

/*
 * By the address of the task. Task storage would allocate memory under the scheduler's lock, which
 * older kernels cannot do safely.
 */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, WAITS_MAX_THREADS);
	__type(key, __u64);
	__type(value, struct waiter);
} waiters SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__type(key, __u32);
	__type(value, struct waits_cpu);
} waits_cpus SEC(".maps");

/* Whether stacks are copied as a wait begins, because no program can run as it ends. */
static __always_inline int copies_early(void)
{
	return waits_config.hook == WAITS_SWITCH;
}

/* sched_switch has the thread that resumes as a mere number, which leads to no registers. */
static __always_inline int has_registers_at_end(void)
{
	return !copies_early();
}

static __always_inline struct waits_cpu *cpu_at(__u32 number)
{
	return bpf_map_lookup_elem(&waits_cpus, &number);
}

static __always_inline struct waiter *find_waiter(const void *task)
{
	__u64 key = (__u64)task;

	return bpf_map_lookup_elem(&waiters, &key);
}

static __always_inline void remove_waiter(const void *task)
{
	__u64 key = (__u64)task;

	bpf_map_delete_elem(&waiters, &key);
}

/* Fails if the task has one already. A wait that finds no room is a lost sample. */
static __noinline __attribute__((unused)) struct waiter *add_waiter(const void *task)
{
	/* Not on the stack, of which all the functions together have 512 bytes. */
	static const struct waiter blank;
	__u64 key = (__u64)task;
	long error = bpf_map_update_elem(&waiters, &key, &blank, BPF_NOEXIST);
	struct waiter *waiter = bpf_map_lookup_elem(&waiters, &key);

	if (!waiter)
		count(DWPROF_NO_ROOM);
	if (!waiter || error)
		return 0;
	waiter->seed = bpf_get_prandom_u32();
	return waiter;
}

static __noinline __u64 exchange_if(__u64 *word, __u64 expected, __u64 value)
{
	__u64 old = dwprof_exchange_if(word, expected, value);

	dwprof_forget(&old);
	return old;
}

/* Gives 0 if another program is changing the word, and has been interrupted. */
static __always_inline __u64 exchange(__u64 *word, __u64 value)
{
	return exchange_if(word, DWPROF_ANY_VALUE, value) % DWPROF_WORD_LOCK;
}

struct task_struct___waits {
	unsigned int __state;
	long state; /* before Linux 5.14 */
} __attribute__((preserve_access_index));

static __always_inline __u32 task_state_of(const void *any_task)
{
	const struct task_struct___waits *task = any_task;

	return bpf_core_field_exists(task->__state) ? BPF_CORE_READ(task, __state)
						    : BPF_CORE_READ(task, state);
}

static __always_inline int is_exiting(struct task_struct___dwprof *task)
{
	return BPF_CORE_READ(task, flags) & PF_EXITING;
}

/* Disk wait is what ps(1) shows as D. */
static __always_inline enum waits_state state_of(__u32 task_state)
{
	if (!task_state)
		return WAITS_PREEMPTED;
	if ((task_state & (TASK_UNINTERRUPTIBLE | TASK_NOLOAD)) == TASK_UNINTERRUPTIBLE)
		return WAITS_DISK;
	return WAITS_SLEEP;
}

static __always_inline int is_length_wanted(__u64 length_ns)
{
	return length_ns >= waits_config.min_ns &&
	       (!waits_config.max_ns || length_ns <= waits_config.max_ns);
}

/* The last sweep takes a while, and the time that passes meanwhile is not part of the recording. */
static __always_inline __u64 within_recording(__u64 time_ns)
{
	__u64 until_ns = control.until_ns;

	return time_ns < until_ns ? time_ns : until_ns;
}

/* What a record is to say about a wait. */
struct message {
	struct task_struct___dwprof *task; /* whose stacks it has */
	__u64 period;
	struct waits_note note;
	__u32 cpu;
};

static __always_inline struct message
message_about(struct task_struct___dwprof *task, const struct waiter *waiter, enum waits_part part)
{
	return (struct message){
		.task = task,
		.cpu = waiter->cpu,
		.note = { .tid = dwprof_task_id(task, config.pid_namespace),
			  .serial = waiter->serial,
			  .part = part,
			  .state = waiter->state },
	};
}

/* A deep stack counts as several waits, so that the CPU samples its short waits sooner. */
static __always_inline void count_deep_copy(__u32 cpu_number, __u32 size)
{
	struct waits_cpu *cpu = size >= BYTES_PER_WAIT ? cpu_at(cpu_number) : 0;

	if (cpu)
		cpu->recorded += size / BYTES_PER_WAIT;
}

static __always_inline struct dwprof_request request_for(void *context, void *ring,
							 const struct message *message)
{
	struct dwprof_request request = usual_request(context, ring);

	request.task = message->task;
	request.stacks = message->note.is_bystander ? DWPROF_KERNEL_STACK : DWPROF_ALL_STACKS;
	return request;
}

/* As dwprof_begin(), and then completes the record's head. */
static __always_inline int begin_message(struct dwprof_thread *thread,
					 const struct dwprof_request *request,
					 const struct message *message)
{
	const int is_waker = message->note.part == WAITS_WAKER;
	struct dwprof_record *record;

	if (!dwprof_begin(thread, request))
		return 0;
	if (request->stacks != DWPROF_NO_STACKS)
		dwprof_add_calls(thread, request);
	record = &thread->job->record;
	record->trigger = is_waker ? waits_config.waker_trigger : config.trigger;
	record->period = message->period;
	if (!is_waker)
		record->cpu = message->cpu;
	/* A kprobe's chain begins in the probed function, which is no part of the wait. */
	if (waits_config.hook == WAITS_KPROBE && message->note.part == WAITS_WHOLE &&
	    record->kernel_chain.size) {
		record->kernel_chain.offset += sizeof(__u64);
		record->kernel_chain.size -= sizeof(__u64);
	}
	if (message->note.part == WAITS_WHOLE)
		count_deep_copy(message->cpu, dwprof_size_of(thread->job));
	*(struct waits_note *)dwprof_head_end(thread->job) = message->note;
	if (!is_waker && (request->stacks != DWPROF_NO_STACKS || has_registers_at_end())) {
		thread->job->registers.all = dwprof_user_registers(request->task);
		add_lock(thread);
	}
	record->payload = dwprof_add_part(thread->job, sizeof(message->note));
	return 1;
}

static __always_inline enum dwprof_result send_message(const struct dwprof_request *request,
						       const struct message *message)
{
	struct dwprof_thread thread;

	return begin_message(&thread, request, message) ? dwprof_send(&thread, request)
							: DWPROF_NO_ROOM;
}

static __always_inline enum dwprof_result send_stacks(void *context, void *ring,
						      const struct message *message)
{
	const struct dwprof_request request = request_for(context, ring, message);

	return send_message(&request, message);
}

/* Sends a record without stacks. If they never came, the reader keeps the time without them. */
static __always_inline enum dwprof_result send_length(void *ring, const struct message *message)
{
	struct dwprof_request request = request_for(0, ring, message);

	request.stacks = DWPROF_NO_STACKS;
	return send_message(&request, message);
}
