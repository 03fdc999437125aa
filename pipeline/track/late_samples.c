#include "pipeline/track/late_samples.h"

#include <errno.h>

#include "core/clock.h"
#include "modules/jit/jit.h"
#include "sampler/targets/proc.h"

/* For addresses without a time, a listing from /proc serves this long if it has them all. */
#define LISTING_LIFETIME_NS (10 * NS_PER_MS)

/* Not known unless the process is followed. A moment that is forgotten has no mappings at all. */
static struct code_view past_view(const struct code_sources *sources, uint32_t pid,
				  uint64_t time_ns)
{
	struct code_view view = history_find(sources->history, pid, time_ns);

	if (!view.space && process_table_find(sources->processes, pid))
		view.space = sources->empty;
	return view;
}

static bool has_user_addresses_outside(const struct sample *sample, const struct space *space)
{
	for (uint32_t i = 0; i < sample->user_depth; i++) {
		uint64_t address = sample->user_chain[i];

		if (!(address & KERNEL_HALF) &&
		    !space_find(space, address - (i >= sample->first_return)))
			return true;
	}
	return false;
}

static struct code_view followed_view(const struct code_sources *sources, uint32_t pid,
				      uint64_t time_ns)
{
	const struct process *process = process_table_find(sources->processes, pid);

	if (history_is_current(process, time_ns ?: UINT64_MAX))
		return (struct code_view){ process->space, process->jit };
	if (time_ns)
		return past_view(sources, pid, time_ns);
	/* A process that is not followed may have the id by now. */
	return proc_is_alive(pid) ? (struct code_view){ 0 } : history_latest(sources->history, pid);
}

static struct error *find_for_names(const struct code_sources *sources, const struct event *event,
				    struct code_view *view)
{
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
	uint32_t pid = event->pid;

	if (!view->space)
		*view = followed_view(sources, pid, event->time_ns);
	if (view->space)
		return NULL;
	TRY(unfollowed_list(sources->unfollowed, pid, now_ns - LISTING_LIFETIME_NS, view));
	if (view->space && has_user_addresses_outside(&event->sample, view->space))
		TRY(unfollowed_list(sources->unfollowed, pid, now_ns, view));
	if (!view->space)
		*view = history_latest(sources->history, pid);
	if (view->space)
		return NULL;
	return error_new(ESRCH,
			 "the mappings of process %u are not known: it has gone, or this user "
			 "may not read /proc/%u/maps",
			 pid, pid);
}

struct error *late_sample_find_code(const struct code_sources *sources, struct event *event,
				    bool *is_found)
{
	struct sample *sample = &event->sample;
	struct code_view view = { 0 };

	if (!sample->has_foreign_ids)
		view.space = map_get(&sources->unfollowed->told, event->pid);
	if (sample->chain_kind == CHAIN_TO_NAME) {
		if (has_user_addresses_outside(sample, sources->empty))
			TRY(find_for_names(sources, event, &view));
		event->time_ns = event->time_ns ?: clock_ns(CLOCK_MONOTONIC);
	} else if (!view.space && !sample->has_foreign_ids) {
		if (history_is_current(process_table_find(sources->processes, event->pid),
				       event->time_ns))
			return NULL;
		view = past_view(sources, event->pid, event->time_ns);
		if (!view.space)
			TRY(unfollowed_list(sources->unfollowed, event->pid, event->time_ns,
					    &view));
	}
	*is_found = true;
	sample->space = view.space ?: sources->empty;
	sample->jit = view.jit;
	if (view.space && sample->snapshot)
		TRY(space_runtimes_find(sources->runtimes, event->pid, view.space,
					&sample->runtimes));
	return view.jit && view.jit->read_ns <= event->time_ns ? jit_read_all(view.jit) : NULL;
}
