#include "sampler/targets.h"

#include <errno.h>

#include "sampler/proc.h"

struct error *targets_check(const struct sampler_options *options)
{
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

struct error *targets_list(struct targets *targets, const struct sampler_options *options)
{
	CLEANUP(vector_deinit) id_list waiting = { 0 };

	TRY(add_process(targets, options->command_pid, NULL));
	vector_for_each(pid, &options->pids)
		TRY(add_process(targets, proc_pid_of(*pid), options->inherit ? &waiting : NULL));
	while (waiting.count) {
		uint32_t pid = waiting.items[--waiting.count];

		/* dwprof descends from the shell that it was started in, which may be a target. */
		if (pid != (uint32_t)getpid())
			TRY(add_process(targets, pid, &waiting));
	}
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
	return options->pids.count;
}
