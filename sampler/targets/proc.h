/* What /proc and /sys say of processes and CPUs. A process that has gone has nothing to list. */
#pragma once

#include "core/batch.h"
#include "sampler/options.h"

/* If there is no such thread, its state is X and the rest is 0. */
struct thread_status {
	char state; /* as ps(1) shows it */
	uint32_t pid, parent_pid;
	uint32_t thread_count; /* of its process */
	uint32_t tracer;       /* or 0 */
};

struct thread_status proc_thread_status(uint32_t tid);
bool proc_thread_is_alive(uint32_t tid);

/* Whether the thread exists, and has not begun to exit. */
bool proc_thread_runs_on(uint32_t tid);

/* Whether any thread of the process is still running. */
bool proc_is_alive(uint32_t pid);

/* The unit in which /proc counts times. */
uint64_t proc_tick_ns(void);

/* The CPU time of a process, and of the children that it has waited for. */
bool proc_read_cpu_ns(uint32_t pid, uint64_t *cpu_ns);

/*
 * The time for which a hypervisor has kept the CPUs from running. A clock event counts it, and a
 * thread's CPU time does not. The second gives the most that can have been stolen since the first.
 */
uint64_t proc_steal_ns(void);
uint64_t proc_steal_since(uint64_t before_ns);

/* Without CONFIG_PROC_CHILDREN, proc_list_children() finds none. */
bool proc_lists_children(void);

/* These add to the list. */
MUST_CHECK struct error *proc_list_processes(id_list *pids);
MUST_CHECK struct error *proc_list_threads(uint32_t pid, id_list *tids);
MUST_CHECK struct error *proc_list_children(uint32_t tid, id_list *pids);
MUST_CHECK struct error *proc_list_online_cpus(id_list *cpus);

/* Adds events, all at @time_ns, for the threads and the executable mappings of a process. */
MUST_CHECK struct error *proc_describe(uint32_t pid, uint64_t time_ns, struct batch *batch);

/* The number in a file such as a sysctl's, or @fallback. */
int64_t proc_read_number(const char *path, int64_t fallback);

/* Whether a time namespace sets CLOCK_MONOTONIC apart from the clock of BPF and perf events. */
bool proc_clock_is_shifted(void);
