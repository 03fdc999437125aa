/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Runs the walkers of a sample's process, and gives each a section of the record's calls.
 *
 * The makefile includes every runtimes/NAME/walker.bpf.h, and lists the names in
 * DWPROF_FOR_EACH_WALKER. Such a file defines three things:
 *
 *	NAME_number	  a constant: the number of the runtime's language
 *	struct NAME_walk  all the memory that the walker needs, with its result at the start. This
 *			  lies in the record, since a program has no stack to spare
 *	NAME_walk()	  takes the thread, its struct walker_description, its registers, its own
 *			  stack as a struct dwprof_extent, and that memory. It returns the size of
 *			  the result, which is a multiple of 8, or 0 if there is none
 *
 * A constant says which walkers are on. The verifier skips the others, and the kernel drops their
 * code. When one more is needed, sampler/bpf/bpf_objects.c loads the programs again.
 */
#pragma once

#include "copy.bpf.h"
#include "walker.h"

const volatile __u32 walker_mask SEC(WALKER_MASK_SECTION);

/* User space fills it as it finds runtimes in mapped files. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, WALKER_MAX_PROCESSES);
	__type(key, struct walker_key);
	__type(value, struct walker_description);
} walked SEC(".maps");

static __always_inline int walker_is_on(__u32 number)
{
	return walker_mask >> number & 1;
}

/* NULL unless the process has the runtime, and its walker is on. */
static __always_inline const struct walker_description *walker_find(__u32 pid, __u32 number)
{
	const struct walker_key key = { pid, number };

	return walker_is_on(number) ? bpf_map_lookup_elem(&walked, &key) : 0;
}

/*
 * The verifier checks a global function once, and any other for each path that leads to it. But a
 * task cannot be passed to a global one, which can therefore read only the current thread.
 */
#ifdef DWPROF_OTHER_THREADS
#define THREAD_FUNCTION(name, ...) \
	static __always_inline __u32 name(struct task_struct___dwprof *thread, __VA_ARGS__)
#define CALL_FOR_THREAD(name, thread, ...) name(thread, __VA_ARGS__)
#define THREAD thread
#else
#define THREAD_FUNCTION(name, ...) __noinline __u32 name(__VA_ARGS__)
#define CALL_FOR_THREAD(name, thread, ...) name(__VA_ARGS__)
#define THREAD ((struct task_struct___dwprof *)bpf_get_current_task())
#endif

/* NAME_write_section() returns the size of the section, or 0 if the walker has found nothing. */
#define DEFINE_SECTION(name)                                                                       \
	struct name##_section {                                                                    \
		struct walker_section header;                                                      \
		struct name##_walk walk;                                                           \
	};                                                                                         \
	THREAD_FUNCTION(name##_write_section, const struct dwprof_record *record,                  \
			struct name##_section *section, __u64 stack_start, __u32 stack_size)       \
	{                                                                                          \
		const struct walker_description *description =                                     \
			record ? walker_find(record->pid, name##_number) : 0;                      \
		const struct dwprof_extent stack = { stack_start, stack_size };                    \
		__u32 size;                                                                        \
                                                                                                   \
		if (!description || !section)                                                      \
			return 0;                                                                  \
		size = name##_walk(THREAD, description, record->registers, stack, &section->walk); \
		section->header = (struct walker_section){ name##_number, size };                  \
		return size ? sizeof(section->header) + size : 0;                                  \
	}
DWPROF_FOR_EACH_WALKER(DEFINE_SECTION)

DWPROF_VERIFIED_ONCE __u32 walkers_room_in(__u32 pid)
{
	__u32 size = 0;

#define ADD_ROOM(name) size += walker_find(pid, name##_number) ? sizeof(struct name##_section) : 0;
	DWPROF_FOR_EACH_WALKER(ADD_ROOM)
	return size;
}

/* How many bytes to reserve for the calls of @task. */
static __always_inline __u32 dwprof_calls_room(struct task_struct___dwprof *task,
					       __u32 pid_namespace)
{
	if (!walker_mask)
		return 0;
	return walkers_room_in(dwprof_task_id(BPF_CORE_READ(task, group_leader), pid_namespace));
}

/* A slice that also covers the record's spare page exists only if room was reserved for it. */
static __always_inline void dwprof_copy_calls(struct dwprof_writer *writer,
					      const struct dwprof_extents *extents,
					      struct dwprof_record *record)
{
	void *section;

#define ADD_SECTION(name)                                                                     \
	section = walker_is_on(name##_number)                                                 \
			  ? dwprof_slice(writer, writer->offset,                              \
					 sizeof(struct name##_section) + DWPROF_PAGE_SIZE)    \
			  : 0;                                                                \
	if (section)                                                                          \
		writer->offset += CALL_FOR_THREAD(name##_write_section, writer->task, record, \
						  section, extents->starts[DWPROF_OWN_STACK], \
						  extents->sizes[DWPROF_OWN_STACK]);

	record->calls.offset = writer->offset;
	DWPROF_FOR_EACH_WALKER(ADD_SECTION)
	record->calls.size = writer->offset - record->calls.offset;
}
