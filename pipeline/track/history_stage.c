#include "pipeline/track/history_stage.h"

/* A thread is sampled for a moment after its exit is announced. */
#define EXIT_GRACE_NS NS_PER_S

struct history_stage {
	struct stage stage;
	struct history *history;
	struct process_table *processes;
	uint64_t keep_ns;
};

/* A JIT changes the protection of its code all the time, and each change is told as a mapping. */
static bool is_same_code(const struct mapping *known, const struct mapping_event *mapping)
{
	if (known->kind != FRAME_USER)
		return known->kind == mapping->kind;
	return known->image == mapping->image && known->inode == mapping->identity.inode &&
	       known->start - known->file_offset == mapping->start - mapping->file_offset;
}

/* A mapping that only fills a gap does no harm to earlier snapshots. */
static bool replaces_code(const struct space *space, const struct mapping_event *mapping)
{
	const struct mapping *known;

	for (uint64_t end = mapping->end; (known = space_last_within(space, mapping->start, end));
	     end = known->start) {
		if (!is_same_code(known, mapping))
			return true;
	}
	return false;
}

static bool begins_space(const struct process *process, const struct event *event)
{
	if (event->type == EVENT_MAPPING)
		return process && replaces_code(process->space, &event->mapping);
	return event->type == EVENT_EXEC ||
	       (event->type == EVENT_FORK && event->pid != event->fork.parent_pid);
}

static bool has_exited(const struct process *process)
{
	const struct thread *thread;

	LIST_FOREACH(thread, &process->threads, sibling)
	{
		if (!thread->exit_ns)
			return false;
	}
	return true;
}

static struct error *retire(struct history_stage *self, struct process *process, uint64_t until_ns)
{
	if (!process || process->space_since_ns == HISTORY_HAS_EXITED)
		return NULL;
	return history_add(self->history, process, until_ns);
}

static struct error *take(struct stage *stage, struct event *event)
{
	struct history_stage *self = container_of(stage, struct history_stage, stage);
	struct process *process = map_get(&self->processes->by_pid, event->pid);
	bool is_new = begins_space(process, event);

	if (is_new)
		TRY(retire(self, process, event->time_ns));
	TRY(stage_pass(stage, event));
	process = map_get(&self->processes->by_pid, event->pid);
	if (process && is_new) {
		process->space_since_ns = event->time_ns;
	} else if (process && event->type == EVENT_EXIT && has_exited(process)) {
		TRY(retire(self, process, event->time_ns + MIN(EXIT_GRACE_NS, self->keep_ns)));
		process->space_since_ns = HISTORY_HAS_EXITED;
	}
	history_sweep(self->history, event->time_ns - MIN(event->time_ns, self->keep_ns));
	return NULL;
}

static void free_stage(struct stage *stage)
{
	free(container_of(stage, struct history_stage, stage));
}

struct stage *history_stage_new(struct history *history, struct process_table *processes,
				uint64_t keep_ns)
{
	struct history_stage *self = malloc(sizeof(*self));

	if (!self)
		return NULL;
	*self = (struct history_stage){ .stage = { .take = take, .free = free_stage },
					.history = history,
					.processes = processes,
					.keep_ns = keep_ns };
	return &self->stage;
}
