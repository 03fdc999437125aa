#include "sampler/targets/app_filter.h"

#include <errno.h>
#include <signal.h>

#include "sampler/targets/app_search.h"
#include "sampler/targets/proc.h"

/* For each candidate: half a second of the perf backend's largest samples. */
#define MAX_HELD_BYTES (32 * MIB)
#define EVENT_BYTES 512 /* roughly, but for the stack */

void app_filter_deinit(struct app_filter *filter)
{
	vector_for_each(candidate, &filter->candidates)
		batch_deinit(&candidate->held);
	vector_deinit(&filter->candidates);
	vector_deinit(&filter->ended);
	map_deinit(&filter->roles);
}

static struct app_candidate *find_candidate(const struct app_filter *filter, uint32_t pid)
{
	vector_for_each(candidate, &filter->candidates) {
		if (candidate->pid == pid)
			return candidate;
	}
	return NULL;
}

static void remove_candidate(struct app_filter *filter, struct app_candidate *candidate)
{
	const struct app_candidate *last = &filter->candidates.items[--filter->candidates.count];

	batch_deinit(&candidate->held);
	memmove(candidate, candidate + 1, (last - candidate) * sizeof(*candidate));
}

struct error *app_filter_add(struct app_filter *filter, uint32_t pid, uint32_t parent_pid,
			     enum app_role role)
{
	const struct app_candidate candidate = { pid, parent_pid, .has_news = true };
	struct app_candidate *earlier = find_candidate(filter, pid);

	if (earlier)
		remove_candidate(filter, earlier);
	TRY_ALLOC(role != APP_ROLE_CANDIDATE || vector_push(&filter->candidates, candidate));
	TRY_ALLOC(map_set_number(&filter->roles, pid, role));
	return NULL;
}

static size_t size_of(const struct event *event)
{
	const struct snapshot *snapshot =
		event->type == EVENT_SAMPLE ? event->sample.snapshot : NULL;
	size_t size = EVENT_BYTES;

	for (uint32_t i = 0; snapshot && i < snapshot->range_count; i++)
		size += snapshot->ranges[i].size;
	return size;
}

static struct error *hold(struct app_candidate *candidate, const struct event *event)
{
	if (candidate->held_bytes > MAX_HELD_BYTES) {
		vector_for_each(entry, &candidate->held.entries)
			candidate->lost += entry->event->type == EVENT_SAMPLE;
		batch_reset(&candidate->held);
		candidate->held_bytes = 0;
	}
	candidate->has_news = true;
	candidate->held_bytes += size_of(event);
	return batch_add(&candidate->held, event);
}

static bool begins_process(const struct event *event)
{
	return event->type == EVENT_FORK && event->pid == event->tid;
}

/* A process has no role at its first event if the record of its fork was lost. */
static struct error *give_role(struct app_filter *filter, const struct event *event)
{
	uint32_t parent_pid;

	if (!begins_process(event) && app_filter_role(filter, event->pid))
		return NULL;
	if (!begins_process(event))
		return app_filter_add(filter, event->pid, proc_thread_status(event->pid).parent_pid,
				      APP_ROLE_CANDIDATE);
	parent_pid = event->fork.parent_pid;
	return app_filter_add(filter, event->pid, parent_pid,
			      app_filter_role(filter, parent_pid) == APP_ROLE_TARGET
				      ? APP_ROLE_TARGET
				      : APP_ROLE_CANDIDATE);
}

/* It may have woken a target. As with any bystander, only its name and kernel frames are kept. */
static void hide_waker(struct event *event)
{
	event->pid = event->tid = 0;
	event->sample.cgroup = NULL;
	event->sample.snapshot = NULL;
	event->sample.user_depth = event->sample.calls_size = event->sample.excerpt_count = 0;
	event->sample.user_chain_end = STACK_KERNEL_ONLY;
}

static struct error *route(struct app_filter *filter, struct event *event, bool *passes)
{
	struct app_candidate *candidate;

	/* The last is the kernel's own mapping. */
	*passes = event->type == EVENT_LOSS || !event->pid || event->pid == UINT32_MAX;
	if (*passes)
		return NULL;
	if (event->type == EVENT_SAMPLE && event->sample.is_waker) {
		if (app_filter_role(filter, event->pid) != APP_ROLE_TARGET)
			hide_waker(event);
		*passes = true;
		return NULL;
	}
	TRY(give_role(filter, event));
	*passes = app_filter_role(filter, event->pid) == APP_ROLE_TARGET;
	candidate = *passes ? NULL : find_candidate(filter, event->pid);
	return candidate ? hold(candidate, event) : NULL;
}

struct error *app_filter_apply(struct app_filter *filter, struct batch *batch)
{
	size_t kept = 0;
	bool passes;

	vector_for_each(entry, &batch->entries) {
		TRY(route(filter, entry->event, &passes));
		entry->sequence = kept;
		if (passes)
			batch->entries.items[kept++] = *entry;
	}
	batch->entries.count = kept;
	return NULL;
}

/* The zygote's mappings were never delivered, so the child's are read from /proc. */
static struct error *deliver(const struct app_candidate *candidate, struct batch *batch,
			     uint64_t now_ns)
{
	const struct batch_entry *held = candidate->held.entries.items;
	size_t count = candidate->held.entries.count, next = 0;
	uint64_t first_ns = count ? held->time_ns : now_ns;

	if (count && begins_process(held->event))
		TRY(batch_add(batch, held[next++].event));
	TRY(proc_describe(candidate->pid, first_ns, batch));
	TRY(batch_add_loss(batch, first_ns, LOSS_SAMPLES, candidate->lost));
	for (; next < count; next++)
		TRY(batch_add(batch, held[next].event));
	batch_sort(batch);
	return NULL;
}

static enum app_role judge(const struct app_filter *filter, const struct app_candidate *candidate)
{
	if (app_filter_role(filter, candidate->parent_pid) == APP_ROLE_TARGET)
		return APP_ROLE_TARGET;
	switch (app_name_of(candidate->pid, filter->package)) {
	case APP_NAME_OWN:
		return APP_ROLE_TARGET;
	case APP_NAME_PENDING:
		return APP_ROLE_CANDIDATE;
	case APP_NAME_EMPTY:
		return proc_is_alive(candidate->pid) ? APP_ROLE_CANDIDATE : APP_ROLE_BYSTANDER;
	default:
		return APP_ROLE_BYSTANDER;
	}
}

struct error *app_filter_decide(struct app_filter *filter, bool is_thorough, struct batch *batch,
				uint64_t now_ns, id_list *decided)
{
	for (size_t i = 0; i < filter->candidates.count;) {
		struct app_candidate *candidate = &filter->candidates.items[i];
		bool is_read = is_thorough || candidate->has_news;
		enum app_role role = is_read ? judge(filter, candidate) : APP_ROLE_CANDIDATE;

		candidate->has_news = false;
		if (role == APP_ROLE_CANDIDATE) {
			i++;
			continue;
		}
		if (role == APP_ROLE_TARGET)
			TRY(deliver(candidate, batch, now_ns));
		TRY_ALLOC(vector_push(decided, candidate->pid));
		TRY(app_filter_add(filter, candidate->pid, candidate->parent_pid, role));
	}
	return NULL;
}

/* /proc may hide a process that still runs. */
static bool is_gone(uint32_t pid)
{
	return kill((pid_t)pid, 0) && errno == ESRCH;
}

struct error *app_filter_forget_ended(struct app_filter *filter)
{
	vector_for_each(pid, &filter->ended) {
		if (is_gone(*pid))
			map_remove(&filter->roles, *pid);
	}
	filter->ended.count = 0;
	map_for_each(slot, &filter->roles)
		TRY_ALLOC(!is_gone(slot->key) || vector_push(&filter->ended, slot->key));
	return NULL;
}
