/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Adds the calls that an interpreter keeps in its heap to the snapshots of its process. */
#pragma once

#include "luajit.bpf.h"

/* By process id. User space fills it as it finds interpreters in mapped files. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, DWPROF_MAX_INTERPRETED_PROCESSES);
	__type(key, __u32);
	__type(value, struct dwprof_interpreter);
} interpreters SEC(".maps");

/* Until this is set, a sample does not pay even for a look at that map. */
__u32 has_interpreters SEC(DWPROF_INTERPRETERS_SECTION);

/* The record's memory is the only place of any size that a program has to itself. */
union dwprof_interpreter_memory {
	struct luajit_walk luajit;
};

/*
 * The verifier checks a global function once, and any other for each path that leads to it. But
 * only the current thread can be handed to a global one, which it finds by itself.
 */
#ifdef DWPROF_OTHER_THREADS
#define DWPROF_THREAD_FUNCTION(name, ...) \
	static __always_inline __u32 name(struct task_struct___dwprof *thread, __VA_ARGS__)
#define DWPROF_FOR_THREAD(name, thread, ...) name(thread, __VA_ARGS__)
#define DWPROF_THREAD thread
#else
#define DWPROF_THREAD_FUNCTION(name, ...) __noinline __u32 name(__VA_ARGS__)
#define DWPROF_FOR_THREAD(name, thread, ...) name(__VA_ARGS__)
#define DWPROF_THREAD ((struct task_struct___dwprof *)bpf_get_current_task())
#endif

DWPROF_THREAD_FUNCTION(dwprof_interpreter_room, __u32 pid_namespace)
{
	struct task_struct___dwprof *task;
	__u32 pid;

	if (!has_interpreters)
		return 0;
	task = DWPROF_THREAD;
	pid = dwprof_task_id(BPF_CORE_READ(task, group_leader), pid_namespace);
	return bpf_map_lookup_elem(&interpreters, &pid) ? sizeof(union dwprof_interpreter_memory)
							: 0;
}

/* Leaves what it finds at the start of @memory, and returns its size. */
DWPROF_THREAD_FUNCTION(dwprof_walk_interpreter, const struct dwprof_record *record,
		       union dwprof_interpreter_memory *memory, __u64 stack_start, __u32 stack_size)
{
	const struct dwprof_interpreter *interpreter;
	__u32 pid;

	if (!record || !memory)
		return 0;
	/* Linux 6.1 takes no key from a ring. */
	pid = record->pid;
	interpreter = bpf_map_lookup_elem(&interpreters, &pid);
	if (interpreter && interpreter->kind == DWPROF_LUAJIT)
		return luajit_walk(DWPROF_THREAD, interpreter, record->registers,
				   (struct dwprof_extent){ stack_start, stack_size },
				   &memory->luajit);
	return 0;
}
