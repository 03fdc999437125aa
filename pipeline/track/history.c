#include "pipeline/track/history.h"

#include "modules/jit/jit.h"

/* The @space_since_ns of a process whose last space has gone into the history. */
#define HAS_EXITED UINT64_MAX

struct past_space {
	uint32_t pid;
	uint64_t from_ns, until_ns;
	struct code_view view;		    /* held */
	struct past_space *earlier, *later; /* with the same process id */
	STAILQ_ENTRY(past_space) link;
};

void history_init(struct history *history, uint64_t keep_ns)
{
	*history = (struct history){ keep_ns };
	STAILQ_INIT(&history->spaces);
}

static void drop_oldest(struct history *history)
{
	struct past_space *past = STAILQ_FIRST(&history->spaces);

	STAILQ_REMOVE_HEAD(&history->spaces, link);
	history->count--;
	if (past->later)
		past->later->earlier = NULL;
	else
		map_remove(&history->latest, past->pid);
	space_release(past->view.space);
	jit_release(past->view.jit);
	free(past);
}

void history_deinit(struct history *history)
{
	while (history->count)
		drop_oldest(history);
	map_deinit(&history->latest);
}

/* Holds what @process has now, as its code up to @until_ns. */
static struct error *keep(struct history *history, const struct process *process, uint64_t until_ns)
{
	OWNED(free) struct past_space *past = malloc(sizeof(*past));

	TRY_ALLOC(past);
	if (history->count == HISTORY_MAX_SPACES)
		drop_oldest(history);
	*past = (struct past_space){ process->pid,
				     process->space_since_ns,
				     until_ns,
				     { process->space, process->jit },
				     map_get(&history->latest, process->pid) };
	TRY_ALLOC(map_set(&history->latest, process->pid, past));
	if (past->earlier)
		past->earlier->later = past;
	space_hold(process->space);
	if (process->jit)
		jit_hold(process->jit);
	STAILQ_INSERT_TAIL(&history->spaces, past, link);
	history->count++;
	past = NULL;
	return NULL;
}

struct code_view history_find(const struct history *history, uint32_t pid, uint64_t time_ns)
{
	const struct past_space *past = map_get(&history->latest, pid);

	while (past && past->from_ns > time_ns)
		past = past->earlier;
	return past && time_ns < past->until_ns ? past->view : (struct code_view){ 0 };
}

struct code_view history_latest(const struct history *history, uint32_t pid)
{
	const struct past_space *past = map_get(&history->latest, pid);

	return past ? past->view : (struct code_view){ 0 };
}

bool history_is_current(const struct process *process, uint64_t time_ns)
{
	return process && process->space_since_ns <= time_ns &&
	       process->space_since_ns != HAS_EXITED;
}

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

struct error *history_before(struct history *history, const struct process *process,
			     const struct event *event, bool *begins_space)
{
	if (event->type == EVENT_MAPPING)
		*begins_space = process && replaces_code(process->space, &event->mapping);
	else
		*begins_space = event->type == EVENT_EXEC ||
				(event->type == EVENT_FORK && event->pid != event->fork.parent_pid);
	if (!*begins_space || !history_is_current(process, UINT64_MAX))
		return NULL;
	return keep(history, process, event->time_ns);
}

struct error *history_after(struct history *history, struct process *process,
			    const struct event *event, bool has_begun_space)
{
	uint64_t oldest_ns = excess(event->time_ns, history->keep_ns);

	if (process && has_begun_space) {
		process->space_since_ns = event->time_ns;
	} else if (event->type == EVENT_EXIT && history_is_current(process, UINT64_MAX) &&
		   has_exited(process)) {
		TRY(keep(history, process,
			 event->time_ns + MIN(PROCESS_EXIT_GRACE_NS, history->keep_ns)));
		process->space_since_ns = HAS_EXITED;
	}
	while (history->count && STAILQ_FIRST(&history->spaces)->until_ns < oldest_ns)
		drop_oldest(history);
	return NULL;
}
