#include "pipeline/library/describer.h"

#include <errno.h>
#include <fcntl.h>

static void note_full_map(struct describer *describer)
{
	if (!describer->has_noted_full_map)
		notes_add(describer->tracker->options->search.notes,
			  "over %d processes have an interpreter, so some lack its functions",
			  WALKER_MAX_PROCESSES);
	describer->has_noted_full_map = true;
}

/* Returns a mask with the instance's walker, or 0 if it has none that is wanted. */
static uint32_t describe_instance(struct describer *describer, uint32_t pid,
				  const struct runtime_instance *instance)
{
	struct walker_description description = instance->build->description;

	if (!description.number ||
	    describer->tracker->options->languages.hidden & BIT(description.number))
		return 0;
	description.code_address = instance->code_address;
	if (!walked_map_put(&describer->map, pid, &description))
		note_full_map(describer);
	return BIT(description.number);
}

/* @set may be NULL. To the BPF program, the processes of other PID namespaces have the id 0. */
static void describe(struct describer *describer, uint32_t pid, const struct runtime_set *set)
{
	uint32_t kept = 0;

	for (size_t i = 0; pid && set && i < set->instances.count; i++)
		kept |= describe_instance(describer, pid, &set->instances.items[i]);
	walked_map_drop(&describer->map, pid, kept);
}

struct error *describer_update(struct describer *describer, uint32_t pid)
{
	struct tracker *tracker = describer->tracker;
	struct runtime_set *set = NULL;
	const struct space *told;
	struct process *process;

	if (!tracker)
		return NULL;
	told = map_get(&tracker->unfollowed.told, pid);
	process = process_table_find(&tracker->processes, pid);
	if (told)
		TRY(space_runtimes_find(&tracker->space_runtimes, pid, told, &set));
	else if (process)
		set = &process->runtimes;
	describe(describer, pid, set);
	return NULL;
}

static bool changes_runtimes(const struct event *event)
{
	if (event->type == EVENT_MAPPING)
		return event->mapping.has_runtime;
	return event->type == EVENT_EXEC ||
	       (event->type == EVENT_FORK && event->pid != event->fork.parent_pid);
}

/* Only its snapshots tell of a process whose mappings are from /proc. */
static bool is_listed(const struct tracker *tracker, const struct event *event)
{
	return event->type == EVENT_SAMPLE && event->sample.snapshot &&
	       !process_table_find(&tracker->processes, event->pid) &&
	       !map_get(&tracker->unfollowed.told, event->pid) &&
	       map_get(&tracker->unfollowed.listed, event->pid);
}

static struct error *take(struct stage *stage, struct event *event)
{
	struct describer *describer = container_of(stage, struct describer, stage);

	if (changes_runtimes(event))
		TRY(describer_update(describer, event->pid));
	else if (describer->tracker && is_listed(describer->tracker, event))
		describe(describer, event->pid, event->sample.runtimes);
	return stage_pass(stage, event);
}

void describer_init(struct describer *describer, struct stage *next)
{
	*describer = (struct describer){ .stage = { .take = take, .next = next }, .map.fd = -1 };
}

void describer_deinit(struct describer *describer)
{
	close_cleanup(&describer->map.fd);
}

struct error *describer_start(struct describer *describer, struct tracker *tracker, int map_fd,
			      uint32_t pid_namespace)
{
	if (describer->tracker)
		return error_new(EBUSY, "the handle has a map of runtimes already");
	TRY(walked_map_adopt(&(struct walked_map){ map_fd }, pid_namespace));
	describer->map.fd = fcntl(map_fd, F_DUPFD_CLOEXEC, 0);
	if (describer->map.fd < 0)
		return error_system(errno, "cannot keep the map of runtimes");
	describer->tracker = tracker;
	/* What was found without that search may lack some. */
	space_runtimes_deinit(&tracker->space_runtimes);
	tracker->space_runtimes.searches_files = true;
	map_for_each(slot, &tracker->processes.by_pid)
		TRY(describer_update(describer, slot->key));
	map_for_each(slot, &tracker->unfollowed.told)
		TRY(describer_update(describer, slot->key));
	return NULL;
}
