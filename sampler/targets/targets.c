#include "sampler/targets/targets.h"

#include <errno.h>
#include <sys/stat.h>

#include "sampler/targets/app_search.h"
#include "sampler/targets/proc.h"

/* PROC_PID_INIT_INO, which also serves for a kernel that is built without PID namespaces. */
#define FIRST_PID_NAMESPACE 0xeffffffcU

uint32_t targets_pid_namespace(void)
{
	struct stat status;

	return stat("/proc/self/ns/pid", &status) ? FIRST_PID_NAMESPACE : status.st_ino;
}

bool targets_see_whole_machine(void)
{
	return targets_pid_namespace() == FIRST_PID_NAMESPACE;
}

static bool proc_is_ours(void)
{
	char link[16] = "";

	return readlink("/proc/self", link, sizeof(link) - 1) > 0 &&
	       strtol(link, NULL, 10) == getpid();
}

struct error *targets_check(const struct sampler_options *options)
{
	if (!proc_is_ours())
		return error_new(ESRCH, "/proc is missing, or belongs to another PID namespace\n"
					"Mount this one's, as `unshare --mount-proc` does.");
	if (proc_clock_is_shifted())
		return error_new(
			EOPNOTSUPP,
			"this time namespace shifts the clock that samples are stamped by\n"
			"Record from outside it, with -p or -G.");
	vector_for_each(tid, &options->tids) {
		if (!proc_thread_is_alive(*tid))
			return error_new(ESRCH, "no thread has the id %u: find it with ps -L",
					 *tid);
	}
	vector_for_each(pid, &options->pids) {
		if (!proc_is_alive(*pid))
			return error_new(
				ESRCH, "no process has the id %u: find it with pgrep or ps", *pid);
	}
	return NULL;
}

/* Adds the children of the process to @waiting, if that is not NULL. */
static struct error *add_process(struct targets *targets, uint32_t pid, id_list *waiting)
{
	CLEANUP(vector_deinit) id_list tids = { 0 };

	if (!pid || map_get_number(&targets->threads, pid))
		return NULL;
	TRY_ALLOC(vector_push(&targets->pids, pid));
	TRY(proc_list_threads(pid, &tids));
	vector_for_each(tid, &tids) {
		TRY_ALLOC(map_set_number(&targets->threads, *tid, pid));
		if (waiting)
			TRY(proc_list_children(*tid, waiting));
	}
	return NULL;
}

/* dwprof descends from the shell that it was started in, which may be a target. */
static bool is_dwprof(uint32_t pid)
{
	return pid == (uint32_t)getpid();
}

/* Where the kernel does not list children, every process is asked for its parent. */
static struct error *add_descendants(struct targets *targets)
{
	CLEANUP(vector_deinit) VECTOR(uint64_t) births = { 0 }; /* a parent and a child */
	CLEANUP(vector_deinit) id_list all = { 0 };

	TRY(proc_list_processes(&all));
	vector_for_each(pid, &all)
		TRY_ALLOC(is_dwprof(*pid) ||
			  vector_push(&births, map_key(proc_thread_status(*pid).parent_pid, *pid)));
	vector_sort(&births, vector_compare_keys);
	/* By index, since the list grows meanwhile. */
	for (size_t i = 0; i < targets->pids.count; i++) {
		uint32_t parent = targets->pids.items[i];

		for (size_t at = vector_rank(&births, map_key(parent, 0));
		     at < births.count && births.items[at] >> 32 == parent; at++)
			TRY(add_process(targets, (uint32_t)births.items[at], NULL));
	}
	return NULL;
}

static struct error *add_app(struct targets *targets, const char *package, id_list *waiting)
{
	CLEANUP(app_search_deinit) struct app_search search = { package };
	CLEANUP(app_finds_deinit) struct app_finds finds = { 0 };

	TRY(app_search_run(&search, NULL, &finds));
	vector_for_each(pid, &finds.own)
		TRY(add_process(targets, *pid, waiting));
	return NULL;
}

struct error *targets_list(struct targets *targets, const struct sampler_options *options,
			   const struct cgroup *cgroup)
{
	CLEANUP(vector_deinit) id_list waiting = { 0 };
	CLEANUP(vector_deinit) id_list residents = { 0 };

	if (options->cgroup)
		TRY(cgroup_list_processes(cgroup, &residents));
	else if (options->all_processes)
		TRY(proc_list_processes(&residents));
	vector_for_each(pid, &residents)
		TRY(add_process(targets, *pid, NULL));
	vector_for_each(tid, &options->tids)
		TRY(add_process(targets, proc_thread_status(*tid).pid, NULL));
	TRY(add_process(targets, options->command_pid, NULL));
	vector_for_each(pid, &options->pids)
		TRY(add_process(targets, proc_thread_status(*pid).pid,
				options->inherit ? &waiting : NULL));
	if (options->names.app)
		TRY(add_app(targets, options->names.app, options->inherit ? &waiting : NULL));
	while (waiting.count) {
		uint32_t pid = waiting.items[--waiting.count];

		if (!is_dwprof(pid))
			TRY(add_process(targets, pid, &waiting));
	}
	if ((options->pids.count || options->names.app) && options->inherit &&
	    !proc_lists_children())
		return add_descendants(targets);
	return NULL;
}

void targets_deinit(struct targets *targets)
{
	vector_deinit(&targets->pids);
	map_deinit(&targets->threads);
}

bool targets_include(const struct targets *targets, const struct targets *other)
{
	map_for_each(thread, &other->threads) {
		if (!map_get_number(&targets->threads, thread->key))
			return false;
	}
	return true;
}

bool targets_have_ended(const struct sampler_options *options)
{
	vector_for_each(pid, &options->pids) {
		if (proc_is_alive(*pid))
			return false;
	}
	vector_for_each(tid, &options->tids) {
		if (proc_thread_is_alive(*tid))
			return false;
	}
	return options->pids.count || options->tids.count;
}
