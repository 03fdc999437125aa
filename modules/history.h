/*
 * The spaces that processes have left behind, by an exec, an exit or a mapping over another, for
 * snapshots that come late or out of order. The oldest go first.
 */
#pragma once

#include <sys/queue.h>

#include "core/map.h"
#include "modules/space.h"

#define HISTORY_MAX_SPACES 8192

struct history {
	struct map latest; /* by process */
	STAILQ_HEAD(, past_space) spaces;
	size_t count;
};

void history_init(struct history *history);
void history_deinit(struct history *history);

/* Holds @space as what the process had from @from_ns up to @until_ns. */
MUST_CHECK struct error *history_add(struct history *history, uint32_t pid, struct space *space,
				     uint64_t from_ns, uint64_t until_ns);

/* These return NULL if there is none. */
struct space *history_find(const struct history *history, uint32_t pid, uint64_t time_ns);
struct space *history_latest(const struct history *history, uint32_t pid);

/* Lets go of the spaces that were left before @time_ns. */
void history_sweep(struct history *history, uint64_t time_ns);
