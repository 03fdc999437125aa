/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Puts a snapshot of the current thread into a ring buffer, from another tool's BPF program. It
 * needs Linux 5.19. Include vmlinux.h first, or not at all.
 *
 * dwprof_output() and its options stay as they are in later releases. Every other name here, and in
 * the headers that this includes, may change.
 */
#pragma once

#include "writer.bpf.h"

static long dwprof_copy_ids(__u32 level, struct dwprof_writer *writer)
{
	struct task_struct___dwprof *task = writer->task;
	struct dwprof_ids *ids = dwprof_slice(writer, writer->offset, sizeof(*ids));
	struct upid___dwprof *number = dwprof_number_at(BPF_CORE_READ(task, thread_pid), level);

	if (!ids || level > BPF_CORE_READ(task, thread_pid, level))
		return 1;
	ids->pid_namespace = BPF_CORE_READ(number, ns, ns.inum);
	ids->tid = BPF_CORE_READ(number, nr);
	number = dwprof_number_at(BPF_CORE_READ(task, group_leader, thread_pid), level);
	ids->pid = BPF_CORE_READ(number, nr);
	writer->offset += sizeof(*ids);
	return 0;
}

struct dwprof_fields {
	const void *bytes;
	__u32 size;
};

static __always_inline void dwprof_finish_output(const struct dwprof_request *request,
						 struct dwprof_job *job,
						 struct dwprof_record *record)
{
	const struct dwprof_fields *fields = request->argument;

	if (fields->size)
		dwprof_write(&job->writer, 0, fields->bytes, fields->size);
	/* The reader may be in any PID namespace, and picks the ids of its own. */
	record->ids.offset = job->writer.offset;
	bpf_loop(DWPROF_MAX_PID_LEVEL + 1, dwprof_copy_ids, &job->writer, 0);
	record->ids.size = job->writer.offset - record->ids.offset;

	/* The parts count from the record, and not from the fields before it. */
#pragma unroll
	for (int i = 0; i < DWPROF_MAX_RANGES; i++) {
		record->ranges[i].bytes.offset -= request->record_offset;
		record->ranges[i].missing.offset -= request->record_offset;
	}
	record->kernel_chain.offset -= request->record_offset;
	record->ids.offset -= request->record_offset;
}

#define DWPROF_DEFAULT_STACK_BYTES (256 << 10)
#define DWPROF_ENOSPC 28

/* Zero is each field's default. Later releases may add more. */
struct dwprof_output_opts {
	__u32 stack_bytes; /* the most of the live stack to copy; 256 KiB */
	/*
	 * Wake the reader only when the ring holds this much; it must then call
	 * ring_buffer__consume() now and then. By default it is woken as by bpf_ringbuf_output().
	 */
	__u32 wakeup_bytes;
};

/*
 * As bpf_ringbuf_output(), but a snapshot of the current thread follows the @size bytes at @fields:
 * its user registers, its live user stack and its kernel stack. The reader hands the whole record
 * to dwprof_unwind(). @context is the program's own, and @size is a constant. @fields and @opts may
 * be NULL.
 *
 * It suits perf events, tracepoints of any kind, kprobes and uprobes, in a program whose licence is
 * compatible with the GPL. The record takes the live stack and some 5 KiB more. This call takes
 * most of a program's 512 bytes of stack, so keep fields of more than 64 bytes in a per-CPU map.
 *
 * Returns 0, or -ENOSPC if the ring is full.
 */
static __always_inline long dwprof_output(void *context, void *ring, const void *fields, __u32 size,
					  const struct dwprof_output_opts *opts)
{
	const __u32 stack_bytes =
		opts && opts->stack_bytes ? opts->stack_bytes : DWPROF_DEFAULT_STACK_BYTES;
	struct dwprof_request request = {
		.context = context,
		.ring = ring,
		.task = (void *)bpf_get_current_task_btf(),
		.pid_namespace = DWPROF_FIRST_PID_NAMESPACE,
		.stack_bytes = stack_bytes,
		.open_stack_bytes = stack_bytes,
		.wakeup_bytes = opts ? opts->wakeup_bytes : 0,
		.record_offset = dwprof_align(size),
		.argument = &(struct dwprof_fields){ fields, size },
	};

	if (dwprof_write_sample(&request, dwprof_keep_size, dwprof_finish_output) ==
	    DWPROF_RING_FULL)
		return -DWPROF_ENOSPC;
	return 0;
}
