#include "pipeline/track/history.h"

#include "modules/jit/jit.h"

struct past_space {
	uint32_t pid;
	uint64_t from_ns, until_ns;
	struct code_view view;		    /* held */
	struct past_space *earlier, *later; /* with the same process id */
	STAILQ_ENTRY(past_space) link;
};

void history_init(struct history *history)
{
	*history = (struct history){ 0 };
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

struct error *history_add(struct history *history, const struct process *process, uint64_t until_ns)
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

void history_sweep(struct history *history, uint64_t time_ns)
{
	while (history->count && STAILQ_FIRST(&history->spaces)->until_ns < time_ns)
		drop_oldest(history);
}
