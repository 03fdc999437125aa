/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Puts a snapshot of the current thread into a ring buffer, from another tool's BPF program. It
 * needs Linux 5.10. Include vmlinux.h first, or not at all.
 *
 * With DWPROF_RUNTIMES defined, a snapshot also has the calls that interpreters such as CPython
 * keep in their heaps. The tool then hands the map dwprof_runtimes to dwprof_describe_runtimes().
 * That code's names begin with walker_, or with a runtime's name, such as python_.
 *
 * Those two names, dwprof_output() and its options stay as they are in later releases. Every other
 * name here, and in the headers that this includes, may change.
 */
#pragma once

/* As much as a value of a per-CPU map can be. */
#define DWPROF_MAX_FIELDS (32 << 10)

#ifdef DWPROF_RUNTIMES
#include <dwprof/runtimes.bpf.h>
#endif

#include "writer.bpf.h"

/*
 * Linux 5.10 refuses an object's BTF, which global functions need, if its .rodata has no variable
 * with a name. That happens where clang has put only an initialiser there.
 */
static const volatile char dwprof_named_constant __attribute__((used));

/* The reader may be in any PID namespace, and picks the ids of its own. */
DWPROF_STEP(dwprof_add_ids, void, unused)
{
	struct task_struct___dwprof *task = thread->task;
	struct dwprof_job *job = thread->job;
	struct dwprof_ids *ids = dwprof_at(job, job->now.head_size + index * sizeof(*ids));
	struct upid___dwprof *number = dwprof_number_at(BPF_CORE_READ(task, thread_pid), index);

	if (index > BPF_CORE_READ(task, thread_pid, level))
		return 1;
	ids->pid_namespace = BPF_CORE_READ(number, ns, ns.inum);
	ids->tid = BPF_CORE_READ(number, nr);
	number = dwprof_number_at(BPF_CORE_READ(task, group_leader, thread_pid), index);
	ids->pid = BPF_CORE_READ(number, nr);
	job->record.ids.size += sizeof(*ids);
	return 0;
}

#define DWPROF_DEFAULT_STACK_BYTES (256 << 10)
#define DWPROF_ENOSPC 28

/* Zero is each field's default. Later releases may add more. */
struct dwprof_output_opts {
	__u32 stack_bytes; /* the most of the live stack to copy; 256 KiB, and at most 8 MiB */
	/*
	 * Wake the reader only when the ring holds this much; it must then call
	 * ring_buffer__consume() now and then. By default it is woken as by bpf_ringbuf_output().
	 */
	__u32 wakeup_bytes;
};

DWPROF_VERIFIED_ONCE __u32 dwprof_stack_bytes_for(__u32 wanted)
{
	if (!wanted)
		return DWPROF_DEFAULT_STACK_BYTES;
	return wanted < DWPROF_MAX_STACK_BYTES ? wanted : DWPROF_MAX_STACK_BYTES;
}

/*
 * As bpf_ringbuf_output(), but a snapshot of the current thread follows the @size bytes at @fields:
 * its user registers, its live user stack and its kernel stack. The reader hands the whole record
 * to dwprof_unwind(). @context is the program's own, and @size is a constant, of at most 32 KiB.
 * @fields and @opts may be NULL.
 *
 * It suits perf events, tracepoints of any kind, kprobes and uprobes, in a program whose licence is
 * compatible with the GPL. The record takes the live stack and some 1 KiB more; one of over 128 KiB
 * may take twice that. This call takes most of a program's 512 bytes of stack, so keep fields of
 * more than 64 bytes in a per-CPU map.
 *
 * Returns 0, or -ENOSPC if the ring is full or 64 other calls are under way.
 */
static __always_inline long dwprof_output(void *context, void *ring, const void *fields, __u32 size,
					  const struct dwprof_output_opts *opts)
{
	const __u32 stack_bytes = dwprof_stack_bytes_for(opts ? opts->stack_bytes : 0);
	const __u32 pid_namespace = dwprof_walked_namespace(DWPROF_FIRST_PID_NAMESPACE);
	const struct dwprof_request request = {
		.context = context,
		.ring = ring,
		.task = dwprof_current_task(),
		.job_count = DWPROF_JOB_TRIES,
		.pid_namespace = pid_namespace,
		.stack_bytes = stack_bytes,
		.open_stack_bytes = stack_bytes,
		.max_body_size = opts ? DWPROF_MAX_STACK_BYTES : DWPROF_DEFAULT_STACK_BYTES,
		.wakeup_bytes = opts ? opts->wakeup_bytes : 0,
		.fields_size = dwprof_align(size),
	};
	struct dwprof_thread thread;

	if (size > DWPROF_MAX_FIELDS || !dwprof_begin(&thread, &request))
		return -DWPROF_ENOSPC;
	if (size)
		bpf_probe_read_kernel(thread.job->bytes - request.fields_size, size, fields);
	dwprof_add_calls(&thread, &request);
	DWPROF_REPEAT(&thread, dwprof_add_ids, 0, DWPROF_MAX_PID_LEVEL + 1,
		      DWPROF_MAX_PID_LEVEL + 1);
	thread.job->record.ids = dwprof_add_part(thread.job, thread.job->record.ids.size);
	return dwprof_send(&thread, &request) == DWPROF_NO_ROOM ? -DWPROF_ENOSPC : 0;
}
