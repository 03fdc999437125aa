/*
 * The spaces that processes have left behind, by an exec, an exit or a mapping over another, for
 * snapshots that come late or out of order. The oldest go first.
 */
#pragma once

#include <sys/queue.h>

#include "core/map.h"
#include "pipeline/track/process_table.h"

#define HISTORY_MAX_SPACES 8192

/* A process's code at one moment. All zeros if it is not known. */
struct code_view {
	struct space *space;
	struct jit *jit; /* or NULL */
};

struct history {
	uint64_t keep_ns;  /* for how long a space is kept; 0 keeps none */
	struct map latest; /* by process */
	STAILQ_HEAD(, past_space) spaces;
	size_t count;
};

void history_init(struct history *history, uint64_t keep_ns);
void history_deinit(struct history *history);

/* Before the table takes an event: keeps the space that it ends. @process is NULL if it is new. */
MUST_CHECK struct error *history_before(struct history *history, const struct process *process,
					const struct event *event, bool *begins_space);

/* Afterwards: notes when the process's space began, or keeps it if the process has exited. */
MUST_CHECK struct error *history_after(struct history *history, struct process *process,
				       const struct event *event, bool has_begun_space);

/* Whether @process still has the space that it had at @time_ns. */
bool history_is_current(const struct process *process, uint64_t time_ns);

struct code_view history_find(const struct history *history, uint32_t pid, uint64_t time_ns);
struct code_view history_latest(const struct history *history, uint32_t pid);
