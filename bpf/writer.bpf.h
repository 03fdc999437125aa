/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * The one writer of a sample, dwprof_write_sample(), and the place to start reading in bpf/.
 *
 * The programs here run in the kernel when a trigger fires: a clock or a counter (sampler.bpf.c), a
 * tracepoint or a probe (probes.bpf.c), a switch of threads (switches.bpf.c), or a visit to each
 * sleeping thread (sleepers.bpf.c). Other people's programs come in by capture.bpf.h. Each decides
 * whether it wants a sample, fills in a struct dwprof_request, and calls the writer, which
 *
 *  1. measures: it reads the user registers, and finds the live parts of the stack (extent.bpf.h);
 *  2. reserves that much of a ring buffer (buffer.bpf.h), so that each byte is copied only once;
 *  3. begins a struct dwprof_record (record.h), which says who was sampled and when;
 *  4. copies the stacks (copy.bpf.h), and the calls that runtimes keep elsewhere (walkers.bpf.h);
 *  5. lets the program add its payload, and submits the record.
 *
 * Nothing is unwound here. In user space, sampler/bpf/bpf_record.c turns a record into an event.
 *
 * A *.bpf.h file is for BPF programs alone; a plain *.h is shared with user space. The headers that
 * capture.bpf.h includes are installed, so their names begin with dwprof_.
 *
 * The verifier shapes this code in two ways. Before Linux 6.13 a program and all that it calls have
 * 512 bytes of stack, and the writer takes nearly all of them. And the verifier walks every path,
 * so paths have to be merged: see dwprof_forget() and DWPROF_VERIFIED_ONCE in kernel.bpf.h.
 */
#pragma once

#include "copy.bpf.h"

#ifdef DWPROF_FOR_EACH_WALKER
#include "walkers.bpf.h"
#else
#define dwprof_calls_room(task, pid_namespace) 0
#define dwprof_copy_calls(writer, extents, record) ((void)0)
#endif

enum dwprof_stacks {
	DWPROF_ALL_STACKS,
	DWPROF_KERNEL_STACK,
	DWPROF_NO_STACKS,
};

/* What a program asks of the writer. */
struct dwprof_request {
	void *context; /* the program's own */
	void *ring;
	struct task_struct___dwprof *task; /* the thread to sample */
	enum dwprof_stacks stacks;
	__u32 pid_namespace;	/* the inode of the one whose ids are wanted */
	__u32 stack_bytes;	/* the most to copy; if 0, frame pointers are walked instead */
	__u32 max_depth;	/* the most frames that such a walk takes */
	__u32 open_stack_bytes; /* the most to copy of a stack whose end is not known */
	__u32 wakeup_bytes;	/* as for dwprof_submit() */
	__u32 spares_ring;	/* copy less of the stack when the ring is nearly full */
	__u32 record_offset;	/* leave so many bytes before the record; a constant */
	void *map_value;	/* if not NULL, write there and not to the ring */
	__u32 map_value_size;	/* a constant */
	void *argument;		/* for the program's own two steps */
};

enum dwprof_result {
	DWPROF_CAPTURED,
	DWPROF_SHORTENED, /* captured, but cut short for want of room in the ring */
	DWPROF_RING_FULL,
	DWPROF_DECLINED, /* the program did not want the sample once it was measured */
};

/* A sample that is being written, and what has been measured for it. */
struct dwprof_job {
	struct dwprof_writer writer;
	struct dwprof_registers registers;
	struct dwprof_extents extents;
	__u32 has_user_stack;
	__u32 is_shortened;
};

/*
 * A program's two steps, which must be __always_inline. The first comes when the record is known to
 * need @size bytes. It returns how many to reserve, or 0 to decline, and may change where they go.
 * The second comes after the stacks, and adds the trigger, the period and the payload.
 */
typedef __u32 dwprof_plan_step(struct dwprof_request *request, struct dwprof_job *job, __u32 size);
typedef void dwprof_finish_step(const struct dwprof_request *request, struct dwprof_job *job,
				struct dwprof_record *record);

static __always_inline __u32 dwprof_keep_size(struct dwprof_request *request,
					      struct dwprof_job *job, __u32 size)
{
	return size;
}

/*
 * During an exec the registers belong to the old program and the memory to the new, whose end_code
 * is set only when it is about to run. By then the old thread pointer has been cleared.
 */
static __always_inline int dwprof_has_user_stack(struct task_struct___dwprof *task)
{
	if (BPF_CORE_READ_BITFIELD_PROBED(task, in_execve) && !dwprof_thread_pointer(task))
		return 0;
	return !(BPF_CORE_READ(task, flags) & (DWPROF_PF_KTHREAD | DWPROF_PF_IO_WORKER)) &&
	       BPF_CORE_READ(task, mm, end_code);
}

/*
 * How much of a stack may be copied now. A deep one leaves a sixteenth of the ring to others. Once
 * the ring is three quarters full each gets a page, so that stack bytes are lost before samples.
 */
DWPROF_VERIFIED_ONCE __u32 dwprof_ring_room(__u64 size, __u64 held, __u32 stack_bytes)
{
	__u64 room = held < size / 4 * 3 ? size - size / 16 - held : DWPROF_PAGE_SIZE;

	return room < stack_bytes ? room : stack_bytes;
}

static __always_inline __u32 dwprof_allowed_bytes(const struct dwprof_request *request)
{
	if (!request->spares_ring)
		return request->stack_bytes;
	return dwprof_ring_room(bpf_ringbuf_query(request->ring, BPF_RB_RING_SIZE),
				bpf_ringbuf_query(request->ring, BPF_RB_AVAIL_DATA),
				request->stack_bytes);
}

/* Returns the size that the record needs. */
static __always_inline __u32 dwprof_measure(const struct dwprof_request *request,
					    struct dwprof_job *job)
{
	struct dwprof_writer *writer = &job->writer;

	if (request->stacks == DWPROF_NO_STACKS)
		return sizeof(struct dwprof_record);
	job->has_user_stack =
		request->stacks == DWPROF_ALL_STACKS && dwprof_has_user_stack(writer->task);
	/* The context has the kernel's registers if the sample fell in the kernel. */
	dwprof_read_registers(&job->registers, (void *)bpf_task_pt_regs((void *)writer->task));
	dwprof_leave_slots(writer->task, &job->registers);
	if (request->stack_bytes && job->has_user_stack) {
		const __u32 max_bytes = dwprof_allowed_bytes(request);

		job->is_shortened = max_bytes < request->stack_bytes;
		dwprof_find_extents(writer->task, &job->registers, max_bytes,
				    request->open_stack_bytes, &job->extents);
		if (job->extents.bytes_left)
			job->is_shortened = 0;
		/* A stack that is cut in any case leaves the room to those that may be whole. */
		if (job->is_shortened)
			dwprof_limit_extents(&job->extents, request->open_stack_bytes);
	} else if (job->has_user_stack) {
		writer->address = job->registers.fp;
		bpf_loop(request->max_depth, dwprof_count_frame, writer, 0);
	}
	dwprof_forget(&job->extents);
	dwprof_forget(&job->is_shortened);
	/*
	 * The verifier lets a program write only to slices of a constant size, so a page to spare
	 * comes last. The kernel's chain then goes there, and leaves room for a payload.
	 */
	return sizeof(struct dwprof_record) + dwprof_ranges_size(&job->extents) +
	       (1 + writer->left) * sizeof(__u64) +
	       dwprof_calls_room(writer->task, request->pid_namespace) + DWPROF_PAGE_SIZE;
}

static __always_inline void dwprof_begin_record(const struct dwprof_request *request,
						struct task_struct___dwprof *task,
						struct dwprof_record *record)
{
	__builtin_memset(record, 0, sizeof(*record));
	record->version = DWPROF_RECORD_VERSION;
	record->cpu = bpf_get_smp_processor_id();
	record->time_ns = bpf_ktime_get_ns();
	record->pid = dwprof_task_id(BPF_CORE_READ(task, group_leader), request->pid_namespace);
	record->tid = dwprof_task_id(task, request->pid_namespace);
	record->cgroup_id = dwprof_cgroup_id(task);
	BPF_CORE_READ_STR_INTO(&record->comm, task, comm);
}

static __always_inline void dwprof_copy_stacks(const struct dwprof_request *request,
					       struct dwprof_job *job, struct dwprof_record *record)
{
	if (job->has_user_stack) {
		record->arch = dwprof_arch_of(&job->registers);
		dwprof_store_registers(&job->registers, record->registers);
	}
	if (request->stack_bytes && job->has_user_stack)
		dwprof_copy_ranges(&job->writer, &job->extents, record);
	else if (job->has_user_stack)
		dwprof_copy_chain(&job->writer, &job->registers, &record->user_chain);
	dwprof_copy_calls(&job->writer, &job->extents, record);
	dwprof_copy_kernel_chain(request->context, &job->writer, &record->kernel_chain);
}

static __always_inline enum dwprof_result dwprof_write_sample(struct dwprof_request *request,
							      dwprof_plan_step *plan,
							      dwprof_finish_step *finish)
{
	struct dwprof_job job = { .writer.task = request->task };
	const __u32 size = plan(request, &job, dwprof_measure(request, &job));
	struct dwprof_record *record;

	if (!size)
		return DWPROF_DECLINED;
	if (request->map_value)
		dwprof_use_map_value(&job.writer, request->map_value, request->map_value_size);
	else
		dwprof_reserve(&job.writer, request->ring, request->record_offset + size);
	record = dwprof_slice(&job.writer, request->record_offset, sizeof(*record));
	if (!record) {
		if (!request->map_value)
			dwprof_discard(&job.writer);
		return DWPROF_RING_FULL;
	}
	dwprof_begin_record(request, job.writer.task, record);
	job.writer.offset = request->record_offset + sizeof(*record);
	if (request->stacks != DWPROF_NO_STACKS)
		dwprof_copy_stacks(request, &job, record);
	finish(request, &job, record);
	if (!request->map_value)
		dwprof_submit(&job.writer, request->ring, request->wakeup_bytes);
	return job.is_shortened ? DWPROF_SHORTENED : DWPROF_CAPTURED;
}
