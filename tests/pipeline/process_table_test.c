#include "pipeline/track/process_table.h"

#include "tests/support/unit.h"

#define CODE 0x1000
#define LIBRARY 0x5000

static void map(struct thread *thread, uint64_t address)
{
	const struct mapping mapping = { .start = address, .end = address + 0x1000 };

	assert_ok(space_map(&thread->process->space, &mapping));
}

static bool has(struct process_table *processes, uint32_t pid, uint64_t address)
{
	const struct process *process = map_get(&processes->by_pid, pid);

	return process && space_find(process->space, address);
}

/* Process 10, with threads 10 and 11. */
static void start(struct process_table *processes)
{
	process_table_init(processes);
	process_table_thread(processes, 10, 10)->comm = "server";
	map(process_table_fork(processes, 10, 11, 10, 10), CODE);
}

TEST(processes_child_starts_with_its_parents_code_and_name)
{
	CLEANUP(process_table_deinit) struct process_table processes;
	struct thread *child;

	start(&processes);
	child = process_table_fork(&processes, 20, 20, 10, 11);
	ck_assert_str_eq(child->comm, "server");
	map(child, LIBRARY);
	ck_assert(has(&processes, 20, CODE) && has(&processes, 20, LIBRARY));
	ck_assert(has(&processes, 10, CODE) && !has(&processes, 10, LIBRARY));
}

TEST(processes_exec_drops_the_code_and_the_other_threads)
{
	CLEANUP(process_table_deinit) struct process_table processes;

	start(&processes);
	process_table_fork(&processes, 20, 20, 10, 10);
	process_table_exec(&processes, 10, 10);
	ck_assert(!has(&processes, 10, CODE) && has(&processes, 20, CODE));
	ck_assert_ptr_null(map_get(&processes.by_tid, 11));
}

TEST(processes_live_until_their_last_thread_is_swept)
{
	CLEANUP(process_table_deinit) struct process_table processes;

	start(&processes);
	process_table_exit(&processes, 10, 100);
	process_table_exit(&processes, 11, 200);
	process_table_exit(&processes, 11, 300);
	process_table_sweep(&processes, 200);
	ck_assert_ptr_null(map_get(&processes.by_tid, 10));
	ck_assert(has(&processes, 10, CODE));
	process_table_sweep(&processes, 201);
	ck_assert_ptr_null(map_get(&processes.by_pid, 10));
}

TEST(processes_reused_id_inherits_nothing_and_outlives_the_sweep)
{
	CLEANUP(process_table_deinit) struct process_table processes;

	start(&processes);
	process_table_exit(&processes, 10, 100);
	process_table_exit(&processes, 11, 100);
	map(process_table_thread(&processes, 1, 1), LIBRARY);
	process_table_fork(&processes, 10, 10, 1, 1);
	process_table_sweep(&processes, 1000);
	ck_assert(has(&processes, 10, LIBRARY) && !has(&processes, 10, CODE));
}
