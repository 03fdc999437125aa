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
	struct map latest; /* by process */
	STAILQ_HEAD(, past_space) spaces;
	size_t count;
};

void history_init(struct history *history);
void history_deinit(struct history *history);

/* Holds what @process has now, as its code from its @space_since_ns up to @until_ns. */
MUST_CHECK struct error *history_add(struct history *history, const struct process *process,
				     uint64_t until_ns);

struct code_view history_find(const struct history *history, uint32_t pid, uint64_t time_ns);
struct code_view history_latest(const struct history *history, uint32_t pid);

/* Lets go of the spaces that were left before @time_ns. */
void history_sweep(struct history *history, uint64_t time_ns);
