/*
 * The runtimes of processes that the table does not have: those that have ended, that a caller has
 * told of, or that /proc lists. They are found in the process's space, and kept while that stays.
 */
#pragma once

#include "core/map.h"
#include "modules/space.h"
#include "modules/store.h"
#include "pipeline/options.h"
#include "runtimes/runtime_set.h"

/* The owner sets the first two, and leaves the rest zeros. */
struct space_runtimes {
	const struct pipeline_options *options;
	struct store *store;
	bool searches_files; /* those that only a build id names are looked for, to see what they
				have */
	struct map by_pid;
};

/* Gives the runtimes of @space, or NULL if it has none. They are valid until the next call. */
MUST_CHECK struct error *space_runtimes_find(struct space_runtimes *self, uint32_t pid,
					     const struct space *space, struct runtime_set **found);

void space_runtimes_drop(struct space_runtimes *self, uint32_t pid);

/* Drops those that were last asked for before @time_ns, by CLOCK_MONOTONIC. */
MUST_CHECK struct error *space_runtimes_sweep(struct space_runtimes *self, uint64_t time_ns);

/* Drops them all. It may be used again. */
void space_runtimes_deinit(struct space_runtimes *self);
