#include "pipeline/track/process_table.h"

#include "modules/jit/jit.h"

void process_table_init(struct process_table *processes)
{
	*processes = (struct process_table){ 0 };
	TAILQ_INIT(&processes->exited);
}

static void free_process(struct process *process)
{
	space_release(process->space);
	space_release(process->space_before_exec);
	jit_release(process->jit);
	runtime_set_deinit(&process->runtimes);
	free(process);
}

DEFINE_OWNED(struct process, free_process)

void process_table_deinit(struct process_table *processes)
{
	map_for_each(slot, &processes->by_tid)
		free(slot->pointer);
	map_for_each(slot, &processes->by_pid)
		free_process(slot->pointer);
	map_deinit(&processes->by_tid);
	map_deinit(&processes->by_pid);
}

/* Returns whether the thread's process lives on. */
static bool remove_thread(struct process_table *processes, struct thread *thread)
{
	struct process *process = thread->process;

	map_remove(&processes->by_tid, thread->tid);
	LIST_REMOVE(thread, sibling);
	if (thread->exit_ns)
		TAILQ_REMOVE(&processes->exited, thread, exited);
	free(thread);
	if (!LIST_EMPTY(&process->threads))
		return true;
	free_process(map_remove(&processes->by_pid, process->pid));
	return false;
}

static void remove_process(struct process_table *processes, uint32_t pid)
{
	struct process *process = map_get(&processes->by_pid, pid);

	while (process && !LIST_EMPTY(&process->threads) &&
	       remove_thread(processes, LIST_FIRST(&process->threads)))
		continue;
}

static struct process *process_of(struct process_table *processes, uint32_t pid)
{
	OWNED(free_process) struct process *process = map_get(&processes->by_pid, pid);

	if (process)
		return TAKE(process);
	process = calloc(1, sizeof(*process));
	if (!process)
		return NULL;
	process->pid = pid;
	process->space = space_new(&processes->last_tag);
	return process->space && map_set(&processes->by_pid, pid, process) ? TAKE(process) : NULL;
}

/* Takes the place of any earlier thread with that id. */
static struct thread *add_thread(struct process_table *processes, uint32_t pid, uint32_t tid)
{
	struct thread *earlier = map_get(&processes->by_tid, tid);
	OWNED(free) struct thread *thread = calloc(1, sizeof(*thread));

	if (earlier)
		remove_thread(processes, earlier);
	if (!thread)
		return NULL;
	thread->tid = tid;
	thread->process = process_of(processes, pid);
	if (!thread->process || !map_set(&processes->by_tid, tid, thread))
		return NULL;
	LIST_INSERT_HEAD(&thread->process->threads, thread, sibling);
	return TAKE(thread);
}

struct thread *process_table_thread(struct process_table *processes, uint32_t pid, uint32_t tid)
{
	struct thread *thread = map_get(&processes->by_tid, tid);

	return thread && thread->process->pid == pid ? thread : add_thread(processes, pid, tid);
}

struct thread *process_table_fork(struct process_table *processes, uint32_t pid, uint32_t tid,
				  uint32_t parent_pid, uint32_t parent_tid)
{
	const struct thread *parent_thread;
	const struct process *parent;
	struct thread *thread;

	if (pid != parent_pid)
		remove_process(processes, pid);
	thread = add_thread(processes, pid, tid);
	parent = map_get(&processes->by_pid, parent_pid);
	parent_thread = map_get(&processes->by_tid, parent_tid);
	if (thread && parent_thread)
		thread->comm = parent_thread->comm;
	if (thread && parent && pid != parent_pid) {
		space_release(thread->process->space);
		thread->process->space = space_hold(parent->space);
		thread->process->listings.may_lack_records = parent->listings.may_lack_records;
	}
	return thread;
}

struct thread *process_table_exec(struct process_table *processes, uint32_t pid, uint32_t tid)
{
	struct process *process = map_get(&processes->by_pid, pid);
	OWNED(space_release) struct space *before = process ? space_hold(process->space) : NULL;
	struct thread *thread;

	remove_process(processes, pid);
	thread = add_thread(processes, pid, tid);
	if (thread)
		thread->process->space_before_exec = TAKE(before);
	return thread;
}

void process_table_exit(struct process_table *processes, uint32_t tid, uint64_t time_ns)
{
	struct thread *thread = map_get(&processes->by_tid, tid);

	if (!thread || thread->exit_ns)
		return;
	thread->exit_ns = MAX(time_ns, 1);
	TAILQ_INSERT_TAIL(&processes->exited, thread, exited);
}

void process_table_sweep(struct process_table *processes, uint64_t time_ns)
{
	struct thread *thread;

	while ((thread = TAILQ_FIRST(&processes->exited)) && thread->exit_ns < time_ns)
		remove_thread(processes, thread);
}
