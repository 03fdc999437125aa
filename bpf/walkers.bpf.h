/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Runs the walkers of a sample's process, and gives each a section of the record's calls.
 *
 * The makefile includes every runtimes/NAME/walker.bpf.h, and lists the names in
 * DWPROF_FOR_EACH_WALKER. Such a file includes walker_tools.h, and defines four things:
 *
 *	NAME_number	  a constant: the number of the runtime's language
 *	NAME_has_gaps	  a constant: whether the walker may find a struct walker_gap
 *	struct NAME_walk  all the memory that the walker needs, with its result at the start. It
 *			  holds what an earlier sample has left there. Its last 64 KiB are the
 *			  cheapest to use: see dwprof_state()
 *	NAME_walk()	  takes the thread, its struct walker_description, its struct walker_start
 *			  and that memory. It returns the size of the result, which is a multiple of
 *			  8, or 0 if there is none
 *
 * A constant says which walkers are on, and sampler/bpf/walker_calls.h keeps the others from being
 * loaded. When one more is needed, sampler/bpf/bpf_objects.c loads the programs again.
 * Another tool's programs have them all, or none: see capture.bpf.h.
 */
#pragma once

#include "walker_tools.h"

/* User space fills it as it finds runtimes in mapped files. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, WALKER_MAX_PROCESSES);
	__type(key, struct walker_key);
	__type(value, struct walker_description);
} dwprof_runtimes SEC(".maps") __weak;

/* For another tool's programs: the PID namespace whose ids the map has, or else @otherwise. */
DWPROF_VERIFIED_ONCE __u32 dwprof_walked_namespace(__u32 otherwise)
{
	const struct walker_description *entry =
		bpf_map_lookup_elem(&dwprof_runtimes, &WALKER_NAMESPACE_KEY);

	return entry ? entry->code_address : otherwise;
}

_Static_assert(WALKER_MEMORY_SIZE <= DWPROF_BLOCK_SIZE, "a walker works in the spare block");

/* Until user space has seen a fork, the child goes by its parent, whose memory it has a copy of. */
static __always_inline const struct walker_description *
walker_find_description(const struct dwprof_thread *thread, __u32 number)
{
	struct walker_key key = { thread->job->record.pid, number };
	const struct walker_description *description = bpf_map_lookup_elem(&dwprof_runtimes, &key);

	key.pid = thread->job->now.parent_pid;
	return description || !key.pid ? description : bpf_map_lookup_elem(&dwprof_runtimes, &key);
}

/* Adds the @size bytes that a walker has left in the spare block. */
DWPROF_SHARED(walker_add_section, void, result, number, size)
{
	struct dwprof_job *job = thread->job;
	struct walker_section *section = dwprof_at(job, job->now.head_size);

	DWPROF_OPAQUE(size);
	if (size > WALKER_MAX_CALLS_SIZE || job->record.calls.size + size > WALKER_MAX_CALLS_SIZE)
		return 0;
	*section = (struct walker_section){ number, size };
	bpf_probe_read_kernel(section + 1, size, result);
	job->record.calls.size += sizeof(*section) + size;
	job->now.head_size += sizeof(*section) + size;
	return 0;
}

/* The loader finds the number in the function's name. Each of these expands its argument a step. */
#define WALKER_ENTRY(name) WALKER_ENTRY_FOR(name##_number)
#define WALKER_ENTRY_FOR(number) WALKER_ENTRY_NAME(number)
#define WALKER_ENTRY_NAME(number) walker_entry_##number
#define WALKER_FUNCTION(name) DWPROF_FUNCTION(name)

#define DEFINE_WALKER(name)                                                                   \
	_Static_assert(sizeof(struct name##_walk) <= WALKER_MEMORY_SIZE, "it is too large");  \
                                                                                              \
	WALKER_FUNCTION(WALKER_ENTRY(name))                                                   \
	{                                                                                     \
		const struct dwprof_job *job = thread->job;                                   \
		const struct dwprof_extent *stack = &job->now.extents.each[DWPROF_OWN_STACK]; \
		struct name##_walk *walk = dwprof_state(thread, sizeof(*walk));               \
		const struct walker_description *description;                                 \
		const struct walker_start start = {                                           \
			.registers = job->record.registers,                                   \
			.stack_start = stack->start + DWPROF_RED_ZONE,                        \
			.stack_end = stack->start + stack->size,                              \
			.thread_pointer = job->now.thread_pointer,                            \
			.gap = &thread->job->now.gap,                                         \
			.wants_gap_alone = job->now.wants_gap_alone,                          \
		};                                                                            \
		__u32 size;                                                                   \
                                                                                              \
		if (!name##_has_gaps && start.wants_gap_alone)                                \
			return 0;                                                             \
		description = walker_find_description(thread, name##_number);                 \
		size = description ? name##_walk(thread, description, &start, walk) : 0;      \
		return size ? walker_add_section(thread, walk, name##_number, size) : 0;      \
	}
DWPROF_FOR_EACH_WALKER(DEFINE_WALKER)

/* A gap of this size leaves room for the second range's flags, which must be aligned. */
#define WALKER_MIN_GAP (12ULL * DWPROF_PAGE_SIZE)

static __always_inline __u32 walkers_count_pages(__u64 address, __u64 size)
{
	return (address % DWPROF_PAGE_SIZE + size + DWPROF_PAGE_SIZE - 1) / DWPROF_PAGE_SIZE;
}

/*
 * Leaves a walker's gap out of a record that has one range, by making two of it. The second takes
 * over the later flags of the first. It may reach further than that did, if the copy was cut short.
 */
DWPROF_FUNCTION(walkers_skip_gap)
{
	struct dwprof_progress *now = &thread->job->now;
	struct dwprof_record *record = &thread->job->record;
	struct dwprof_range *below = &record->ranges[0];
	const __u64 whole = record->live_bytes ?: below->bytes.size;
	const __u64 kept = now->gap.start - below->address, end = now->gap.end - below->address;
	const __u64 rest = end < whole ? whole - end : 0;
	const __u32 pages = walkers_count_pages(below->address, kept);

	if (record->range_count != 1 || end < kept || kept >= below->bytes.size ||
	    kept + rest + WALKER_MIN_GAP > below->bytes.size)
		return 0;
	record->ranges[1] = (struct dwprof_range){
		.address = now->gap.end,
		.bytes = { dwprof_align(kept), rest },
		.missing = { below->missing.offset + dwprof_align(pages),
			     walkers_count_pages(now->gap.end, rest) },
	};
	record->range_count += rest != 0;
	record->live_bytes = record->live_bytes ? kept + rest : 0;
	below->bytes.size = kept;
	below->missing.size = pages;
	now->body_size = rest ? dwprof_align(kept) + rest : kept;
	now->is_shortened = 0;
	return 0;
}

DWPROF_FUNCTION(walkers_add_sections)
{
	struct task_struct___dwprof *task = thread->task;
	struct dwprof_job *job = thread->job;

	if (!job->record.range_count)
		return 0;
	/* Calibration does not find that field. */
	if (bpf_core_field_exists(task->real_parent) &&
	    BPF_CORE_READ(task, group_leader, flags) & DWPROF_PF_FORKNOEXEC)
		job->now.parent_pid = dwprof_task_id(BPF_CORE_READ(task, real_parent, group_leader),
						     job->pid_namespace);
	job->record.calls.offset = job->now.head_size;
#define RUN_WALKER(name)                      \
	if (walker_mask >> name##_number & 1) \
		WALKER_ENTRY(name)(thread);
	DWPROF_FOR_EACH_WALKER(RUN_WALKER)
	if (job->now.gap.end)
		walkers_skip_gap(thread);
	return 0;
}

static __always_inline void dwprof_run_walkers(const struct dwprof_thread *thread)
{
	if (walker_mask)
		walkers_add_sections(thread);
}

DWPROF_FUNCTION(walkers_find_gaps)
{
	struct dwprof_job *job = thread->job;

	if (job->record.live_bytes < WALKER_MIN_GAP)
		return 0;
	job->now.wants_gap_alone = 1;
	walkers_add_sections(thread);
	job->now.wants_gap_alone = 0;
	return 0;
}

/* For a program that goes by the size of a stack, before it pays for the calls. */
static __always_inline void dwprof_skip_gaps(const struct dwprof_thread *thread)
{
	if (walker_mask)
		walkers_find_gaps(thread);
}
