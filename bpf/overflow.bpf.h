/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Keeps the lengths of the waits that end while a ring is full. The sweeps cannot include this:
 * Linux 6.1 allows no queue in a sleepable program.
 */
#pragma once

#include "bpf/waits.bpf.h"

struct {
	__uint(type, BPF_MAP_TYPE_QUEUE);
	__uint(max_entries, WAITS_MAX_OVERFLOW);
	__type(value, struct waits_overflow);
} waits_overflow SEC(".maps");

/* Its frame is apart from the program's, which shares the stack with the deepest of calls. */
static __noinline enum dwprof_result send_overflow(const struct message *message)
{
	struct task_struct___dwprof *task = message->task;
	struct waits_overflow entry = { .period = message->period,
					.cpu = message->cpu,
					.note = message->note };

	entry.time_ns = bpf_ktime_get_ns();
	entry.pid = dwprof_task_id(BPF_CORE_READ(task, group_leader), config.pid_namespace);
	entry.cgroup_id = dwprof_cgroup_id(task);
	if (entry.note.state == WAITS_SLEEP && has_registers_at_end())
		entry.note.lock = lock_of_task(task);
	BPF_CORE_READ_STR_INTO(&entry.comm, task, comm);
	return bpf_map_push_elem(&waits_overflow, &entry, 0) ? DWPROF_NO_ROOM : DWPROF_CAPTURED;
}
