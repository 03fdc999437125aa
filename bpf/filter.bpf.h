/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Tells targets from bystanders, for programs that run for every thread of a CPU. */
#pragma once

#include "bpf/kernel.bpf.h"
#include "bpf/sampler.h"

/* The ids, in dwprof's PID namespace, of the processes or the threads to sample. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u8);
} wanted SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_CGROUP_ARRAY);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(__u32));
} wanted_cgroup SEC(".maps");

#define LEAVING_COUNT 1024

/* The ids that exits have lately taken from "wanted", each at its remainder. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, LEAVING_COUNT);
	__type(key, __u32);
	__type(value, __u32);
} leaving SEC(".maps");

struct signal_struct___filter {
	struct {
		int counter;
	} live;
} __attribute__((preserve_access_index));

struct task_struct___filter {
	struct signal_struct___filter *signal;
} __attribute__((preserve_access_index));

static __always_inline __u32 filter_key(struct task_struct___dwprof *task,
					const volatile struct sampler_config *config)
{
	if (config->filter == SAMPLER_FILTER_PROCESSES)
		task = BPF_CORE_READ(task, group_leader);
	return dwprof_task_id(task, config->pid_namespace);
}

/* Whether the current thread is a target. It may still be in another PID namespace. */
static __always_inline int filter_admits(const volatile struct sampler_config *config)
{
	__u32 key;

	if (config->filter == SAMPLER_FILTER_NONE)
		return 1;
	if (config->filter == SAMPLER_FILTER_CGROUP)
		return bpf_current_task_under_cgroup(&wanted_cgroup, 0) == 1;
	key = filter_key((struct task_struct___dwprof *)bpf_get_current_task(), config);
	return bpf_map_lookup_elem(&wanted, &key) != 0;
}

static __always_inline __u32 *filter_leaving_slot(__u32 key)
{
	key %= LEAVING_COUNT;
	return bpf_map_lookup_elem(&leaving, &key);
}

/* The same, but a target stays one for the rest of its exit, which takes time and hits probes. */
static __always_inline int filter_admits_to_the_end(const volatile struct sampler_config *config)
{
	struct task_struct___dwprof *task = (void *)bpf_get_current_task();
	__u32 key, *slot;

	if (filter_admits(config))
		return 1;
	if (!(BPF_CORE_READ(task, flags) & DWPROF_PF_EXITING))
		return 0;
	key = filter_key(task, config);
	slot = filter_leaving_slot(key);
	return key && slot && *slot == key;
}

/* The current thread has made @child, which has not run yet. Fails if there is no room for it. */
static __always_inline int filter_follow_fork(struct task_struct___dwprof *child,
					      const volatile struct sampler_config *config)
{
	__u32 key = filter_key(child, config), *slot = filter_leaving_slot(key);
	const __u8 yes = 1;

	if (config->filter == SAMPLER_FILTER_PROCESSES &&
	    child != BPF_CORE_READ(child, group_leader))
		return 1;
	if (config->filter == SAMPLER_FILTER_PROCESSES && filter_admits(config))
		return bpf_map_update_elem(&wanted, &key, &yes, BPF_ANY) == 0;
	/* A target that ended just as it was listed has left its id behind. */
	bpf_map_delete_elem(&wanted, &key);
	if (slot && *slot == key)
		*slot = 0;
	return 1;
}

/* Until its exec, a command is a copy of dwprof. */
static __always_inline void filter_follow_exec(const volatile struct sampler_config *config)
{
	__u32 key = filter_key((struct task_struct___dwprof *)bpf_get_current_task(), config);
	const __u8 yes = 1;

	if (key && key == config->command_pid)
		bpf_map_update_elem(&wanted, &key, &yes, BPF_ANY);
}

/* signal->live counts the threads of a process that have not begun to exit. */
static __always_inline void filter_follow_exit(const volatile struct sampler_config *config)
{
	struct task_struct___filter *task = (struct task_struct___filter *)bpf_get_current_task();
	__u32 key = filter_key((struct task_struct___dwprof *)task, config);

	if (config->filter == SAMPLER_FILTER_THREADS ||
	    !BPF_CORE_READ(task, signal, live.counter)) {
		__u32 *slot = filter_leaving_slot(key);

		if (!bpf_map_delete_elem(&wanted, &key) && slot)
			*slot = key;
	}
}
