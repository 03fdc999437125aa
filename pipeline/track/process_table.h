/*
 * The threads and processes that exist, as events tell of them. This is the one place that
 * knows the mappings, the generated code and the runtimes of each process.
 *
 * A thread is sampled for a moment after its exit is announced, so it is kept until a sweep.
 */
#pragma once

#include <sys/queue.h>

#include "core/map.h"
#include "modules/space.h"
#include "runtimes/runtime_set.h"

#define PROCESS_EXIT_GRACE_NS NS_PER_S

/* Whether a live process's space is to be checked against /proc. */
struct proc_sync_state {
	uint64_t listed_ns;	   /* when it last was */
	uint64_t pause_ns;	   /* before a broken stack is reason to do so again */
	bool may_lack_records;	   /* some have been lost since */
	bool knows_anonymous_code; /* none of it can be text that was moved since */
};

struct process {
	uint32_t pid;
	struct space *space;
	struct space *space_before_exec; /* or NULL */
	struct jit *jit;		 /* held; NULL if it has no generated code */
	struct runtime_set runtimes;
	uint64_t space_since_ns; /* where a history is kept: when the last space went into it */
	struct proc_sync_state listings;
	LIST_HEAD(, thread) threads; /* it lives as long as one of them */
};

struct thread {
	uint32_t tid;
	const char *comm; /* NULL if not known; not owned */
	struct process *process;
	LIST_ENTRY(thread) sibling;
	uint64_t exit_ns; /* 0 while it runs */
	TAILQ_ENTRY(thread) exited;
};

struct process_table {
	struct map by_pid;
	struct map by_tid;
	TAILQ_HEAD(, thread) exited; /* the earliest first */
	uint64_t last_tag;
};

void process_table_init(struct process_table *processes);
void process_table_deinit(struct process_table *processes);

/* These return the thread, or NULL without memory. The first adds it if it is not known. */
struct thread *process_table_thread(struct process_table *processes, uint32_t pid, uint32_t tid);
struct thread *process_table_fork(struct process_table *processes, uint32_t pid, uint32_t tid,
				  uint32_t parent_pid, uint32_t parent_tid);
struct thread *process_table_exec(struct process_table *processes, uint32_t pid, uint32_t tid);

void process_table_exit(struct process_table *processes, uint32_t tid, uint64_t time_ns);

static inline struct process *process_table_find(const struct process_table *processes,
						 uint32_t pid)
{
	return map_get(&processes->by_pid, pid);
}

/* Forgets the threads that exited before @time_ns. */
void process_table_sweep(struct process_table *processes, uint64_t time_ns);
