/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * The one writer of a sample, and the place to start reading in bpf/.
 *
 * The programs here run in the kernel when a trigger fires: a clock or a counter (sampler.bpf.c), a
 * tracepoint or a probe (probes.bpf.c), a switch of threads (switches.bpf.c), or a visit to each
 * sleeping thread (sleepers.bpf.c). Other people's programs come in by capture.bpf.h. Each decides
 * whether it wants a sample, fills in a struct dwprof_request, and takes these steps:
 *
 *  1. dwprof_begin() takes a job (job.bpf.h), and begins a struct dwprof_record (record.h) there.
 *     It reads the user registers, and finds the live parts of the stack (extent.bpf.h).
 *  2. dwprof_add_calls() adds the calls that runtimes keep elsewhere (walkers.bpf.h), and the
 *     kernel's own.
 *  3. The program adds its payload. That completes the record's head.
 *  4. dwprof_send() copies the stack behind it (copy.bpf.h), and all to a ring buffer (ring.bpf.h).
 *
 * Nothing is unwound here. In user space, sampler/bpf/bpf_record.c turns a record into an event.
 *
 * A *.bpf.h file is for BPF programs alone; a plain *.h is shared with user space. The headers that
 * capture.bpf.h includes are installed, so their names begin with dwprof_.
 *
 * The same code runs on every kernel from Linux 5.10, so it does without bpf_loop(), dynptrs and
 * atomic exchanges. That kernel refuses their instructions even where they are never reached.
 */
#pragma once

#include "ring.bpf.h"

#ifdef DWPROF_FOR_EACH_WALKER
#include "walkers.bpf.h"
#else
#define dwprof_run_walkers(thread) ((void)0)
#define dwprof_skip_gaps(thread) ((void)0)
#define dwprof_walked_namespace(otherwise) (otherwise)
#endif

#define DWPROF_KERNEL_CHAIN_ROOM (128 * sizeof(__u64))

enum dwprof_stacks {
	DWPROF_ALL_STACKS,
	DWPROF_REGISTERS_ALONE, /* of the user stack; with the kernel's stack */
	DWPROF_KERNEL_STACK,
	DWPROF_NO_STACKS,
};

/* What a program asks of the writer. The verifier must know the limits as constants. */
struct dwprof_request {
	void *context; /* the program's own */
	void *ring;
	struct task_struct___dwprof *task; /* the thread to sample */
	enum dwprof_stacks stacks;
	__u32 job_count;
	__u32 pid_namespace;	/* the inode of the one whose ids are wanted */
	__u32 stack_bytes;	/* the most to copy; if 0, frame pointers are walked instead */
	__u32 max_depth;	/* the most frames that such a walk takes */
	__u32 open_stack_bytes; /* the most to copy of a stack whose end is not known */
	__u32 max_body_size;	/* no less than either of those can come to */
	__u32 wakeup_bytes;	/* as for dwprof_wakeup_flags() */
	__u32 spares_ring;	/* copy less of the stack when the ring is nearly full */
	__u32 fields_size;	/* of what the job has just before the record */
};

enum dwprof_result {
	DWPROF_CAPTURED,
	DWPROF_SHORTENED, /* captured, but cut short for want of room in the ring */
	DWPROF_NO_ROOM,
};

static __always_inline int dwprof_is_in_exec(struct task_struct___dwprof *task)
{
	if (bpf_core_field_exists(task->in_execve))
		return BPF_CORE_READ_BITFIELD_PROBED(task, in_execve);
	return dwprof_calls_exec(dwprof_user_registers(task));
}

/*
 * During an exec the registers belong to the old program and the memory to the new, whose end_code
 * is set only when it is about to run. By then the old thread pointer has been cleared.
 */
DWPROF_FUNCTION(dwprof_has_user_stack)
{
	struct task_struct___dwprof *task = thread->task;

	if (dwprof_is_in_exec(task) && !dwprof_thread_pointer(task))
		return 0;
	return !(BPF_CORE_READ(task, flags) & (DWPROF_PF_KTHREAD | DWPROF_PF_IO_WORKER)) &&
	       BPF_CORE_READ(task, mm, end_code);
}

DWPROF_FUNCTION(dwprof_begin_record)
{
	struct task_struct___dwprof *task = thread->task;
	struct dwprof_job *job = thread->job;
	struct dwprof_record *record = &job->record;

	job->previous_holes = job->previous_task == task ? job->now.copy.holes : 0;
	job->previous_task = task;
	__builtin_memset(&job->now, 0, sizeof(job->now));
	__builtin_memset(record, 0, sizeof(*record));
	job->now.head_size = sizeof(*record);
	record->version = DWPROF_RECORD_VERSION;
	record->cpu = bpf_get_smp_processor_id();
	record->pid = dwprof_task_id(BPF_CORE_READ(task, group_leader), job->pid_namespace);
	record->tid = dwprof_task_id(task, job->pid_namespace);
	record->cgroup_id = dwprof_cgroup_id(task);
	BPF_CORE_READ_STR_INTO(&record->comm, task, comm);
	return 0;
}

DWPROF_FUNCTION(dwprof_add_registers)
{
	struct dwprof_job *job = thread->job;

	dwprof_read_registers(&job->registers, job->registers.all);
	dwprof_leave_slots(thread);
	job->record.arch = dwprof_arch_of(&job->registers);
	dwprof_store_registers(&job->registers, job->record.registers);
	return 0;
}

static __always_inline void dwprof_measure_stacks(const struct dwprof_thread *thread,
						  const struct dwprof_request *request)
{
	struct dwprof_progress *now = &thread->job->now;
	__u32 max_bytes = request->stack_bytes;

	if (request->spares_ring)
		max_bytes = dwprof_ring_room(bpf_ringbuf_query(request->ring, BPF_RB_RING_SIZE),
					     bpf_ringbuf_query(request->ring, BPF_RB_AVAIL_DATA),
					     max_bytes);
	now->is_shortened = max_bytes < request->stack_bytes;
	now->extents.open_bytes = request->open_stack_bytes;
	now->extents.bytes_left = DWPROF_RED_ZONE + max_bytes;
	dwprof_find_extents(thread);
	dwprof_list_ranges(thread);
}

/* Fails if no job is free. Otherwise dwprof_end() must follow, or dwprof_send(). */
static __always_inline int dwprof_begin(struct dwprof_thread *thread,
					const struct dwprof_request *request)
{
	const __u32 slot = dwprof_claim_job(request->job_count);
	struct dwprof_job *job = dwprof_job_at(slot);

	if (!job)
		return 0;
	*thread = (struct dwprof_thread){ job, request->task, slot };
	job->task = request->task;
	job->pid_namespace = request->pid_namespace;
	dwprof_begin_record(thread);
	if (request->stacks > DWPROF_REGISTERS_ALONE || !dwprof_has_user_stack(thread))
		return 1;
	/* The context has the kernel's registers if the sample fell in the kernel. */
	job->registers.all = dwprof_user_registers(request->task);
	dwprof_add_registers(thread);
	if (request->stacks == DWPROF_ALL_STACKS && request->stack_bytes)
		dwprof_measure_stacks(thread, request);
	else if (request->stacks == DWPROF_ALL_STACKS)
		dwprof_measure_chain(thread, request->max_depth);
	return 1;
}

static __always_inline void dwprof_end(const struct dwprof_thread *thread)
{
	dwprof_unlock(&thread->job->lock);
}

/* Where the head goes on. */
static __always_inline void *dwprof_head_end(struct dwprof_job *job)
{
	return dwprof_at(job, job->now.head_size);
}

/* Makes a part of the @size bytes that have been written there. */
static __always_inline struct dwprof_part dwprof_add_part(struct dwprof_job *job, __u32 size)
{
	const struct dwprof_part part = { job->now.head_size, size };

	job->now.head_size += dwprof_align(size);
	return part;
}

/*
 * The chain comes by way of the spare block, or else Linux 7.3 verifies much of the program twice.
 */
static __always_inline void dwprof_add_calls(const struct dwprof_thread *thread,
					     const struct dwprof_request *request)
{
	struct dwprof_job *job = thread->job;
	void *chain = dwprof_spare(thread);
	long size;

	dwprof_run_walkers(thread);
#if defined(DWPROF_LISTED_SWEEP)
	size = 0; /* another thread's kernel stack can be walked only with BTF */
#elif defined(DWPROF_SWEEP)
	size = bpf_get_task_stack((void *)thread->task, chain, DWPROF_KERNEL_CHAIN_ROOM, 0);
#else
	size = bpf_get_stack(request->context, chain, DWPROF_KERNEL_CHAIN_ROOM, 0);
#endif
	/* An error is negative, and this takes no branch. */
	size &= ~(size >> 63);
	DWPROF_OPAQUE(size);
	bpf_probe_read_kernel(dwprof_head_end(job), size & (2 * DWPROF_KERNEL_CHAIN_ROOM - 1),
			      chain);
	job->record.kernel_chain = dwprof_add_part(job, size);
}

static __always_inline enum dwprof_result dwprof_send(const struct dwprof_thread *thread,
						      const struct dwprof_request *request)
{
	const __u64 size = dwprof_begin_body(thread);
	enum dwprof_result result = DWPROF_NO_ROOM;

	if (size <= DWPROF_BLOCK_SIZE || request->stacks != DWPROF_ALL_STACKS
		    ? dwprof_output_small(thread, request->ring, request->fields_size, size,
					  request->wakeup_bytes)
		    : dwprof_output_large(thread, request->ring, request->fields_size, size,
					  request->max_body_size, request->wakeup_bytes))
		result = thread->job->now.is_shortened ? DWPROF_SHORTENED : DWPROF_CAPTURED;
	dwprof_end(thread);
	return result;
}
