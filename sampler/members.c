#include "sampler/members.h"

#include "sampler/proc.h"

struct error *members_add(struct members *members, uint32_t pid)
{
	TRY_ALLOC(members->membership == MEMBERS_ALL || map_set_number(&members->pids, pid, true));
	return NULL;
}

void members_deinit(struct members *members)
{
	map_deinit(&members->pids);
}

static bool has(const struct members *members, uint32_t pid)
{
	return pid && (members->membership == MEMBERS_ALL || map_get_number(&members->pids, pid));
}

/* A new process may have the id of a member that has ended. */
static struct error *follow_fork(struct members *members, const struct event *event)
{
	map_remove(&members->pids, event->pid);
	if (members->membership == MEMBERS_FAMILY && has(members, event->fork.parent_pid))
		return members_add(members, event->pid);
	return NULL;
}

static struct error *follow(struct members *members, const struct event *event, struct batch *batch)
{
	if (event->type == EVENT_FORK && event->pid == event->tid)
		return follow_fork(members, event);
	if (!event->pid || has(members, event->pid))
		return NULL;
	if (event->type == EVENT_EXEC && members->admits_execs)
		return members_add(members, event->pid);
	if (event->type != EVENT_SAMPLE)
		return NULL;
	TRY(members_add(members, event->pid));
	return proc_describe(event->pid, event->time_ns - 1, batch);
}

static bool is_about_a_process(const struct event *event)
{
	return event->type != EVENT_HEADER && event->type != EVENT_TRIGGER &&
	       event->type != EVENT_LOSS &&
	       !(event->type == EVENT_SAMPLE && event->sample.is_waker);
}

/* Forgets the members that have ended, once the batch with their last samples is past. */
static void forget_ended(struct members *members, const struct batch *batch)
{
	vector_for_each(entry, &batch->entries) {
		const struct event *event = entry->event;

		if (event->type == EVENT_EXIT && event->pid == event->tid &&
		    map_get_number(&members->pids, event->pid) && !proc_is_alive(event->pid))
			map_remove(&members->pids, event->pid);
	}
}

struct error *members_filter(struct members *members, struct batch *batch)
{
	size_t count = batch->entries.count, kept = 0;
	bool has_grown;

	/* By index, since descriptions are added at the end meanwhile. */
	for (size_t i = 0; i < batch->entries.count; i++) {
		const struct event *event = batch->entries.items[i].event;

		if (i < count)
			TRY(follow(members, event, batch));
		if (i >= count || !is_about_a_process(event) || has(members, event->pid))
			batch->entries.items[kept++] = batch->entries.items[i];
	}
	has_grown = batch->entries.count > count;
	batch->entries.count = kept;
	if (has_grown)
		batch_sort(batch);
	for (size_t i = 0; i < kept; i++)
		batch->entries.items[i].sequence = i;
	forget_ended(members, batch);
	return NULL;
}
