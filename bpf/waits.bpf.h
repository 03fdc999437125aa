/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The waits that are under way, and the records that tell of them. */
#pragma once

#include "bpf/common.bpf.h"
#include "bpf/waits.h"

/* From include/linux/sched.h. */
#define TASK_UNINTERRUPTIBLE 0x2
#define TASK_NOLOAD 0x400
#define PF_EXITING 0x4

#define PLACE_BITS 4
#define BYTES_PER_WAIT (512 << 10)

const volatile struct waits_config waits_config SEC(WAITS_CONFIG_SECTION);
struct waits_control control SEC(WAITS_CONTROL_SECTION);

struct waiter {
	__u64 unbooked_ns; /* the start of what is yet to be recorded of its wait; 0 if it runs */
	__u64 start_ns;
	__u64 stash;	   /* where its stacks are, if they were copied early */
	__u64 waker_stash; /* where its waker's are */
	__s64 credit;	   /* see wakers.bpf.h */
	__u32 is_waker_skipped;
	__u32 serial;
	__u32 cpu;
	__u32 state;
	__u32 place; /* which of @phases the wait advances */
	__u32 shift; /* that of the CPU when the wait began */
	__u32 seed;
	__u32 phases[1 << PLACE_BITS];
};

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

static __always_inline int copies_early(void)
{
	return waits_config.hook == WAITS_SWITCH;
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
static __noinline struct waiter *add_waiter(const void *task)
{
	/* Not on the stack: before Linux 6.13 all the functions share 512 bytes of that. */
	static const struct waiter blank;
	__u64 key = (__u64)task;
	long error = bpf_map_update_elem(&waiters, &key, &blank, BPF_NOEXIST);
	struct waiter *waiter = bpf_map_lookup_elem(&waiters, &key);

	if (!waiter)
		count(DWPROF_RING_FULL);
	if (!waiter || error)
		return 0;
	waiter->seed = bpf_get_prandom_u32();
	return waiter;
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

/* A record that is to be made. */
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

static __always_inline void begin_record(struct dwprof_record *record,
					 const struct message *message)
{
	const struct dwprof_capture_options options = capture_options(message->period);

	dwprof_begin_record(record, message->task, &options, bpf_ktime_get_ns());
	if (message->note.part == WAITS_WAKER)
		record->trigger = waits_config.waker_trigger;
	else
		record->cpu = message->cpu;
}

/* A deep stack counts as several waits, so that the CPU samples its short waits sooner. */
static __always_inline void count_deep_copy(__u32 cpu_number, __u32 size)
{
	struct waits_cpu *cpu = size >= BYTES_PER_WAIT ? cpu_at(cpu_number) : 0;

	if (cpu)
		cpu->recorded += size / BYTES_PER_WAIT;
}

/* The verifier has to see the room for a whole record. Returns its size, or 0. */
static __always_inline __u32 write_stacks(void *context, struct dwprof_job *job,
					  struct message *message)
{
	const struct dwprof_capture_options options = capture_options(0);
	struct dwprof_writer *writer = &job->writer;
	struct dwprof_record *record = bpf_dynptr_data(&writer->memory, 0, sizeof(*record));

	if (!record)
		return 0;
	begin_record(record, message);
	dwprof_fill(context, job, &options, record);
	/* A kprobe's chain begins in the probed function, which is no part of the wait. */
	if (waits_config.hook == WAITS_KPROBE && message->note.part == WAITS_WHOLE &&
	    record->kernel_chain.size) {
		record->kernel_chain.offset += sizeof(__u64);
		record->kernel_chain.size -= sizeof(__u64);
	}
	record->payload = (struct dwprof_part){ writer->offset, sizeof(message->note) };
	bpf_dynptr_write(&writer->memory, writer->offset, &message->note, sizeof(message->note), 0);
	if (message->note.part == WAITS_WHOLE)
		count_deep_copy(message->cpu, writer->offset);
	return writer->offset + sizeof(message->note);
}

/* @job is all zeros. Returns the room that the record needs. */
static __always_inline __u32 measure(struct dwprof_job *job, const struct message *message,
				     __u32 max_bytes)
{
	const struct dwprof_capture_options options = capture_options(0);

	job->writer.task = message->task;
	job->has_user_stack = !message->note.is_bystander && dwprof_has_user_stack(message->task);
	return dwprof_measure(job, &options, max_bytes);
}

static __always_inline int send_measured(void *context, void *ring, struct dwprof_job *job,
					 __u32 room, struct message *message)
{
	bpf_ringbuf_reserve_dynptr(ring, room, 0, &job->writer.memory);
	if (!write_stacks(context, job, message)) {
		bpf_ringbuf_discard_dynptr(&job->writer.memory, BPF_RB_NO_WAKEUP);
		return 0;
	}
	bpf_ringbuf_submit_dynptr(&job->writer.memory,
				  dwprof_wakeup_flags(ring, config.wakeup_bytes));
	return 1;
}

/* Puts a record with stacks in the ring. */
static __always_inline enum dwprof_capture_result send_stacks(void *context, void *ring,
							      struct message *message)
{
	const struct dwprof_capture_options options = capture_options(0);
	__u32 max_bytes = dwprof_allowed_bytes(ring, &options);
	struct dwprof_job job = {};

	if (!send_measured(context, ring, &job, measure(&job, message, max_bytes), message))
		return DWPROF_RING_FULL;
	return dwprof_is_shortened(&job, &options, max_bytes) ? DWPROF_SHORTENED : DWPROF_CAPTURED;
}

/* Sends a record without stacks. If they never came, the reader keeps the time without them. */
static __always_inline enum dwprof_capture_result send_length(void *ring,
							      const struct message *message)
{
	struct bare_record {
		struct dwprof_record record;
		struct waits_note note;
	} *bare = bpf_ringbuf_reserve(ring, sizeof(*bare), 0);

	if (!bare)
		return DWPROF_RING_FULL;
	begin_record(&bare->record, message);
	bare->record.payload = (struct dwprof_part){ sizeof(bare->record), sizeof(bare->note) };
	bare->note = message->note;
	bpf_ringbuf_submit(bare, dwprof_wakeup_flags(ring, config.wakeup_bytes));
	return DWPROF_CAPTURED;
}
