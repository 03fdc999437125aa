/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Puts a snapshot of the current thread into a ring buffer, copying each byte once.
 *
 * dwprof_output(), at the end, is for other people's programs: it and its options stay as they are
 * in later releases, and the other names here may change. Include vmlinux.h first, or not at all.
 *
 * It needs Linux 5.19, for a reservation whose size is not a constant.
 */
#pragma once

#include "extent.bpf.h"
#include "uprobes.bpf.h"

#ifdef DWPROF_INTERPRETERS
#include "interpreter.bpf.h"
#endif

#define DWPROF_MAX_KERNEL_DEPTH 128

struct dwprof_capture_options {
	__u32 pid_namespace;	/* the inode of the one whose ids are wanted */
	__u32 stack_bytes;	/* the most to copy; if 0, frame pointers are walked instead... */
	__u32 max_depth;	/* ...for this many frames */
	__u32 open_stack_bytes; /* the most to copy of a stack whose end is not known */
	__u32 wakeup_bytes;	/* the reader is woken only when the ring holds this much */
	__u32 trigger;
	__u64 period;
};

enum dwprof_capture_result {
	DWPROF_CAPTURED,
	DWPROF_NOT_VISIBLE, /* the thread is outside the PID namespace */
	DWPROF_PASSED_OVER, /* another sample stands for this one: see struct dwprof_thinning */
	DWPROF_RING_FULL,
	DWPROF_SHORTENED, /* captured, but cut short for want of room in the ring */
};

/* A reservation in the ring, being filled from its start. */
struct dwprof_writer {
	struct bpf_dynptr memory;
	struct task_struct___dwprof *task;
	__u64 address; /* of what is to be read next */
	__u32 left;    /* bytes or frames still to be read */
	__u32 offset;  /* where they go */
	__u32 missing_offset;
};

static __always_inline __u32 dwprof_align(__u32 size)
{
	return (size + 7) & ~7U;
}

static __always_inline __u32 dwprof_page_count(struct dwprof_extent extent)
{
	return (extent.start % DWPROF_PAGE_SIZE + extent.size + DWPROF_PAGE_SIZE - 1) /
	       DWPROF_PAGE_SIZE;
}

/*
 * Large untouched locals leave absent pages in a live stack, and a read that meets one fails as a
 * whole. So each page is read alone. A failed read leaves zeros.
 */
static long dwprof_copy_page(__u32 index, struct dwprof_writer *writer)
{
	void *to = bpf_dynptr_data(&writer->memory, writer->offset, DWPROF_PAGE_SIZE);
	__u64 size = DWPROF_PAGE_SIZE - writer->address % DWPROF_PAGE_SIZE;
	__u8 is_missing;

	if (size > writer->left)
		size = writer->left;
	/* The compiler would drop the test of a bound that the verifier needs. */
	asm volatile("" : "+r"(size));
	if (!to || size > DWPROF_PAGE_SIZE)
		return 1;
	is_missing = dwprof_read_user(writer->task, writer->address, to, size) != 0;
	bpf_dynptr_write(&writer->memory, writer->missing_offset + index, &is_missing, 1, 0);
	writer->address += size;
	writer->offset += size;
	writer->left -= size;
	return 0;
}

/* Goes back over the words that were just copied, for return addresses that uretprobes took. */
static long dwprof_mend_word(__u32 index, struct dwprof_writer *writer)
{
	__u32 back = (index + 1) * sizeof(__u64) + writer->address % sizeof(__u64);
	__u64 *word = bpf_dynptr_data(&writer->memory, writer->offset - back, sizeof(*word));

	/* The trampoline is at the start of a page. */
	if (word && *word && *word % DWPROF_PAGE_SIZE == 0)
		*word = dwprof_true_return(writer->task, writer->address - back, *word);
	return 0;
}

static __always_inline void dwprof_copy_range(struct dwprof_writer *writer,
					      struct dwprof_extent extent,
					      struct dwprof_range *range)
{
	__u32 pages = dwprof_page_count(extent);

	range->address = extent.start;
	range->missing = (struct dwprof_part){ writer->offset, pages };
	range->bytes = (struct dwprof_part){ writer->offset + dwprof_align(pages), extent.size };
	writer->address = extent.start;
	writer->left = extent.size;
	writer->missing_offset = writer->offset;
	writer->offset += dwprof_align(pages);
	bpf_loop(pages, dwprof_copy_page, writer, 0);
	if (dwprof_first_return(writer->task))
		bpf_loop(extent.size / sizeof(__u64), dwprof_mend_word, writer, 0);
	writer->offset = dwprof_align(writer->offset);
}

static __always_inline __u32 dwprof_ranges_size(const struct dwprof_extents *extents)
{
	__u32 size = 0;

#pragma unroll
	for (int i = 0; i < DWPROF_EXTENT_COUNT; i++)
		size += dwprof_align(dwprof_page_count(dwprof_extent_at(extents, i))) +
			dwprof_align(extents->sizes[i]);
	return size;
}

static __always_inline void dwprof_copy_ranges(struct dwprof_writer *writer,
					       const struct dwprof_extents *extents,
					       struct dwprof_record *record)
{
	__u32 count = 0;

#pragma unroll
	for (int i = 0; i < DWPROF_EXTENT_COUNT; i++) {
		if (extents->sizes[i])
			dwprof_copy_range(writer, dwprof_extent_at(extents, i),
					  &record->ranges[count++]);
	}
	record->range_count = count;
	record->live_bytes = extents->live_bytes;
}

/* Moves up one frame record, and gives its return address; or 0 at the end. */
static __always_inline __u64 dwprof_follow(struct dwprof_writer *writer)
{
	__u64 record[2];

	if (!writer->address ||
	    dwprof_read_user(writer->task, writer->address, record, sizeof(record)))
		return 0;
	record[0] = dwprof_untag(record[0]);
	writer->address = record[0] > writer->address ? record[0] : 0;
	return record[1];
}

static long dwprof_count_frame(__u32 index, struct dwprof_writer *writer)
{
	if (!dwprof_follow(writer))
		return 1;
	writer->left++;
	return 0;
}

static __always_inline void dwprof_write_address(struct dwprof_writer *writer, __u64 address)
{
	bpf_dynptr_write(&writer->memory, writer->offset, &address, sizeof(address), 0);
	writer->offset += sizeof(address);
}

static long dwprof_copy_frame(__u32 index, struct dwprof_writer *writer)
{
	__u64 address = writer->address + sizeof(__u64);

	dwprof_write_address(writer,
			     dwprof_true_return(writer->task, address, dwprof_follow(writer)));
	return 0;
}

/* The kernel's own walk would stop at kernel.perf_event_max_stack. */
static __always_inline void dwprof_copy_chain(struct dwprof_writer *writer,
					      const struct dwprof_registers *registers,
					      struct dwprof_part *chain)
{
	*chain = (struct dwprof_part){ writer->offset, (1 + writer->left) * sizeof(__u64) };
	writer->address = registers->fp;
	dwprof_write_address(writer, registers->pc);
	bpf_loop(writer->left, dwprof_copy_frame, writer, 0);
}

static __always_inline void dwprof_copy_kernel_chain(void *context, struct dwprof_writer *writer,
						     struct dwprof_part *chain)
{
	const __u32 room = DWPROF_MAX_KERNEL_DEPTH * sizeof(__u64);
	void *to = bpf_dynptr_data(&writer->memory, writer->offset, room);
#ifdef DWPROF_OTHER_THREADS
	long size = to ? bpf_get_task_stack((void *)writer->task, to, room, 0) : 0;
#else
	long size = to ? bpf_get_stack(context, to, room, 0) : 0;
#endif

	*chain = (struct dwprof_part){ writer->offset, size > 0 ? size : 0 };
	writer->offset += chain->size;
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

/* A wake-up costs as much as ten copies, so the reader mostly comes by itself. */
static __always_inline __u64 dwprof_wakeup_flags(void *ring, __u32 wakeup_bytes)
{
	__u64 held = bpf_ringbuf_query(ring, BPF_RB_AVAIL_DATA);

	return held >= wakeup_bytes ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP;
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

static __always_inline __u32 dwprof_allowed_bytes(void *ring,
						  const struct dwprof_capture_options *options)
{
	return dwprof_ring_room(bpf_ringbuf_query(ring, BPF_RB_RING_SIZE),
				bpf_ringbuf_query(ring, BPF_RB_AVAIL_DATA), options->stack_bytes);
}

/* A snapshot in the making: dwprof_measure() begins it, and dwprof_fill() writes it. */
struct dwprof_job {
	struct dwprof_writer writer;
	struct dwprof_registers registers;
	struct dwprof_extents extents;
	__u32 has_user_stack;
};

#ifdef DWPROF_INTERPRETERS
static __always_inline __u32 dwprof_calls_room(const struct dwprof_job *job,
					       const struct dwprof_capture_options *options)
{
	if (!options->stack_bytes)
		return 0;
	return DWPROF_FOR_THREAD(dwprof_interpreter_room, job->writer.task, options->pid_namespace);
}

/* The slice is to be had only if room was reserved for it. */
static __always_inline void dwprof_copy_calls(struct dwprof_job *job, struct dwprof_record *record)
{
	struct dwprof_writer *writer = &job->writer;
	const struct dwprof_extent stack = dwprof_extent_at(&job->extents, DWPROF_OWN_STACK);
	union dwprof_interpreter_memory *memory = bpf_dynptr_data(
		&writer->memory, writer->offset, sizeof(*memory) + DWPROF_PAGE_SIZE);

	if (!memory)
		return;
	record->calls.offset = writer->offset;
	record->calls.size = DWPROF_FOR_THREAD(dwprof_walk_interpreter, writer->task, record,
					       memory, stack.start, stack.size);
	writer->offset += record->calls.size;
}
#else
#define dwprof_calls_room(job, options) 0
#define dwprof_copy_calls(job, record) ((void)0)
#endif

#ifdef DWPROF_GENERATED_CODE
#include "generated.bpf.h"
#else
#define dwprof_copy_code(job, record) ((void)0)
#endif

/*
 * Returns the room that the record needs with @max_bytes of stack. @job is all zeros, but for the
 * task and whether it has a user stack.
 */
static __always_inline __u32 dwprof_measure(struct dwprof_job *job,
					    const struct dwprof_capture_options *options,
					    __u32 max_bytes)
{
	struct dwprof_writer *writer = &job->writer;

	/* The context has the kernel's registers if the sample fell in the kernel. */
	dwprof_read_registers(&job->registers, (void *)bpf_task_pt_regs((void *)writer->task));
	dwprof_leave_slots(writer->task, &job->registers);
	if (options->stack_bytes && job->has_user_stack) {
		dwprof_find_extents(writer->task, &job->registers, max_bytes,
				    options->open_stack_bytes, &job->extents);
		/* A stack that is cut in any case leaves the room to those that may be whole. */
		if (max_bytes < options->stack_bytes && !job->extents.bytes_left)
			dwprof_limit_extents(&job->extents, options->open_stack_bytes);
	} else if (job->has_user_stack) {
		writer->address = job->registers.fp;
		bpf_loop(options->max_depth, dwprof_count_frame, writer, 0);
	}
	dwprof_forget(&job->extents);
	/*
	 * The verifier lets a program write only to slices of a constant size, so a page to spare
	 * comes last. The kernel's chain then goes there, and leaves room for a payload.
	 */
	return sizeof(struct dwprof_record) + dwprof_ranges_size(&job->extents) +
	       (1 + writer->left) * sizeof(__u64) + dwprof_calls_room(job, options) +
	       DWPROF_PAGE_SIZE;
}

static __always_inline int dwprof_is_shortened(const struct dwprof_job *job,
					       const struct dwprof_capture_options *options,
					       __u32 max_bytes)
{
	return max_bytes < options->stack_bytes && job->has_user_stack && !job->extents.bytes_left;
}

/* Makes a record that says who and when, and has no parts. */
static __always_inline void dwprof_begin_record(struct dwprof_record *record,
						struct task_struct___dwprof *task,
						const struct dwprof_capture_options *options,
						__u64 time_ns)
{
	__builtin_memset(record, 0, sizeof(*record));
	record->version = DWPROF_RECORD_VERSION;
	record->cpu = bpf_get_smp_processor_id();
	record->time_ns = time_ns;
	record->pid = dwprof_task_id(BPF_CORE_READ(task, group_leader), options->pid_namespace);
	record->tid = dwprof_task_id(task, options->pid_namespace);
	if (bpf_core_field_exists(task->cgroups))
		record->cgroup_id = BPF_CORE_READ(task, cgroups, dfl_cgrp, kn, id);
	record->period = options->period;
	record->trigger = options->trigger;
	BPF_CORE_READ_STR_INTO(&record->comm, task, comm);
}

/* Adds the stacks to @record, which is at @offset in the job's memory. */
static __always_inline void dwprof_fill_at(void *context, struct dwprof_job *job,
					   const struct dwprof_capture_options *options,
					   struct dwprof_record *record, __u32 offset)
{
	job->writer.offset = offset + sizeof(*record);
	if (job->has_user_stack) {
		record->arch = dwprof_arch_of(&job->registers);
		dwprof_store_registers(&job->registers, record->registers);
	}
	if (options->stack_bytes && job->has_user_stack)
		dwprof_copy_ranges(&job->writer, &job->extents, record);
	else if (job->has_user_stack)
		dwprof_copy_chain(&job->writer, &job->registers, &record->user_chain);
	if (options->stack_bytes)
		dwprof_copy_calls(job, record);
	dwprof_copy_kernel_chain(context, &job->writer, &record->kernel_chain);
}

static __always_inline void dwprof_fill(void *context, struct dwprof_job *job,
					const struct dwprof_capture_options *options,
					struct dwprof_record *record)
{
	dwprof_fill_at(context, job, options, record, 0);
}

/*
 * To copy megabytes at every tick would leave a thread no time to run. So a stack that is over the
 * budget is taken at only one tick in several, and its sample has the period of them all.
 */
struct dwprof_thinning {
	__u32 budget_bytes; /* what a tick may copy on average; 0 sets no limit */
	__u32 tick;	    /* its number, or a random one */
	__u32 stride;	    /* the result: how many ticks the sample stands for */
};

/* A ring that holds too few stacks of this size is about to grow, and meanwhile gets fewer. */
DWPROF_VERIFIED_ONCE __u32 dwprof_stride(__u64 size, __u64 most, __u64 budget, __u64 ring_size)
{
	if (size > most)
		size = most;
	if (size * DWPROF_STACKS_PER_RING > ring_size && ring_size < DWPROF_MAX_GROWN_RING)
		budget = budget * ring_size / DWPROF_MAX_GROWN_RING;
	return budget ? 1 + size / budget : 1;
}

static __always_inline enum dwprof_capture_result
dwprof_capture(void *context, void *ring, const struct dwprof_capture_options *options,
	       struct dwprof_thinning *thinning)
{
	struct task_struct___dwprof *task = (void *)bpf_get_current_task_btf();
	struct dwprof_job job = { .writer.task = task,
				  .has_user_stack = dwprof_has_user_stack(task) };
	__u32 max_bytes = dwprof_allowed_bytes(ring, options);
	struct bpf_dynptr *memory = &job.writer.memory;
	struct dwprof_record *record;
	__u32 size;

	if (!dwprof_task_id(task, options->pid_namespace))
		return DWPROF_NOT_VISIBLE;
	size = dwprof_measure(&job, options, max_bytes);
	thinning->stride =
		dwprof_stride(job.extents.live_bytes, options->stack_bytes, thinning->budget_bytes,
			      bpf_ringbuf_query(ring, BPF_RB_RING_SIZE));
	if (thinning->tick % thinning->stride)
		return DWPROF_PASSED_OVER;
	bpf_ringbuf_reserve_dynptr(ring, size, 0, memory);
	record = bpf_dynptr_data(memory, 0, sizeof(*record));
	if (!record) {
		bpf_ringbuf_discard_dynptr(memory, BPF_RB_NO_WAKEUP);
		return DWPROF_RING_FULL;
	}
	dwprof_begin_record(record, job.writer.task, options, bpf_ktime_get_ns());
	record->period *= thinning->stride;
	dwprof_fill(context, &job, options, record);
	dwprof_copy_code(&job, record);
	bpf_ringbuf_submit_dynptr(memory, dwprof_wakeup_flags(ring, options->wakeup_bytes));
	return dwprof_is_shortened(&job, options, max_bytes) ? DWPROF_SHORTENED : DWPROF_CAPTURED;
}

static long dwprof_copy_ids(__u32 level, struct dwprof_writer *writer)
{
	struct task_struct___dwprof *task = writer->task;
	struct dwprof_ids *ids = bpf_dynptr_data(&writer->memory, writer->offset, sizeof(*ids));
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

/* The reader may be in any PID namespace, and picks its own. */
static __always_inline void dwprof_add_ids(struct dwprof_writer *writer, struct dwprof_part *ids)
{
	ids->offset = writer->offset;
	bpf_loop(DWPROF_MAX_PID_LEVEL + 1, dwprof_copy_ids, writer, 0);
	ids->size = writer->offset - ids->offset;
}

/* Makes the parts count from the record, and not from the fields before it. */
static __always_inline void dwprof_rebase(struct dwprof_record *record, __u32 offset)
{
#pragma unroll
	for (int i = 0; i < DWPROF_MAX_RANGES; i++) {
		record->ranges[i].bytes.offset -= offset;
		record->ranges[i].missing.offset -= offset;
	}
	record->kernel_chain.offset -= offset;
	record->ids.offset -= offset;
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
	const struct dwprof_capture_options options = {
		.pid_namespace = DWPROF_FIRST_PID_NAMESPACE,
		.stack_bytes = stack_bytes,
		.open_stack_bytes = stack_bytes,
	};
	struct task_struct___dwprof *task = (void *)bpf_get_current_task_btf();
	struct dwprof_job job = { .writer.task = task,
				  .has_user_stack = dwprof_has_user_stack(task) };
	struct bpf_dynptr *memory = &job.writer.memory;
	const __u32 offset = dwprof_align(size);
	struct dwprof_record *record;
	__u64 flags = 0;

	bpf_ringbuf_reserve_dynptr(
		ring, offset + dwprof_measure(&job, &options, options.stack_bytes), 0, memory);
	record = bpf_dynptr_data(memory, offset, sizeof(*record));
	if (!record) {
		bpf_ringbuf_discard_dynptr(memory, BPF_RB_NO_WAKEUP);
		return -DWPROF_ENOSPC;
	}
	if (size)
		bpf_dynptr_write(memory, 0, (void *)fields, size, 0);
	dwprof_begin_record(record, task, &options, bpf_ktime_get_ns());
	dwprof_fill_at(context, &job, &options, record, offset);
	dwprof_add_ids(&job.writer, &record->ids);
	dwprof_rebase(record, offset);
	if (opts && opts->wakeup_bytes)
		flags = dwprof_wakeup_flags(ring, opts->wakeup_bytes);
	bpf_ringbuf_submit_dynptr(memory, flags);
	return 0;
}
