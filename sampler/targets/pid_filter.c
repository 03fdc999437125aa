#include "sampler/targets/pid_filter.h"

#include "sampler/targets/proc.h"

struct error *pid_filter_add(struct pid_filter *filter, uint32_t pid)
{
	TRY_ALLOC(filter->mode == PID_FILTER_ALL || map_set_number(&filter->pids, pid, true));
	return NULL;
}

void pid_filter_deinit(struct pid_filter *filter)
{
	map_deinit(&filter->pids);
}

static bool has(const struct pid_filter *filter, uint32_t pid)
{
	return pid && (filter->mode == PID_FILTER_ALL || map_get_number(&filter->pids, pid));
}

/* A new process may have the id of a target that has ended. */
static struct error *follow_fork(struct pid_filter *filter, const struct event *event)
{
	map_remove(&filter->pids, event->pid);
	if (filter->mode == PID_FILTER_DESCENDANTS && has(filter, event->fork.parent_pid))
		return pid_filter_add(filter, event->pid);
	return NULL;
}

static struct error *follow(struct pid_filter *filter, const struct event *event,
			    struct batch *batch)
{
	if (event->type == EVENT_FORK && event->pid == event->tid)
		return follow_fork(filter, event);
	if (!event->pid || has(filter, event->pid))
		return NULL;
	if (event->type == EVENT_EXEC && filter->admits_execs)
		return pid_filter_add(filter, event->pid);
	if (event->type != EVENT_SAMPLE)
		return NULL;
	TRY(pid_filter_add(filter, event->pid));
	return proc_describe(event->pid, event->time_ns - 1, batch);
}

static bool is_about_a_process(const struct event *event)
{
	return event->type != EVENT_HEADER && event->type != EVENT_TRIGGER &&
	       event->type != EVENT_LOSS &&
	       !(event->type == EVENT_SAMPLE && event->sample.is_waker);
}

/* Forgets the targets that have ended. Their last samples were in @batch. */
static void forget_ended(struct pid_filter *filter, const struct batch *batch)
{
	vector_for_each(entry, &batch->entries) {
		const struct event *event = entry->event;

		if (event->type == EVENT_EXIT && event->pid == event->tid &&
		    map_get_number(&filter->pids, event->pid) && !proc_is_alive(event->pid))
			map_remove(&filter->pids, event->pid);
	}
}

struct error *pid_filter_apply(struct pid_filter *filter, struct batch *batch)
{
	size_t count = batch->entries.count, kept = 0;
	bool has_grown;

	/* By index, since descriptions are added at the end meanwhile. */
	for (size_t i = 0; i < batch->entries.count; i++) {
		const struct event *event = batch->entries.items[i].event;

		if (i < count)
			TRY(follow(filter, event, batch));
		if (i >= count || !is_about_a_process(event) || has(filter, event->pid))
			batch->entries.items[kept++] = batch->entries.items[i];
	}
	has_grown = batch->entries.count > count;
	batch->entries.count = kept;
	if (has_grown)
		batch_sort(batch);
	for (size_t i = 0; i < kept; i++)
		batch->entries.items[i].sequence = i;
	forget_ended(filter, batch);
	return NULL;
}
