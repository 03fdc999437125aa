/* The opener gives each live mapping its image, while the file can still be had. */
#pragma once

#include "core/batch.h"
#include "modules/store.h"

#define OPENER_FORK_SLOTS 1024

struct opener {
	struct store *store;
	struct notes *notes;
	/* Recent forks. A process that has gone is likely to have shared its parent's root. */
	struct opener_fork {
		uint32_t pid, parent_pid;
	} forks[OPENER_FORK_SLOTS];
	uint32_t jit_pids[OPENER_FORK_SLOTS]; /* recent processes whose origin has been noted */
};

/* A file that cannot be opened is no failure: stacks end at it, and say so. */
MUST_CHECK struct error *opener_open(struct opener *opener, struct batch *batch);

/* The same for one EVENT_MAPPING, whose image the caller then releases. */
MUST_CHECK struct error *opener_open_mapping(struct store *store, struct event *event,
					     struct notes *notes);

/* Frees a @batch from malloc(), with its @jit_news and what opener_open() put into it. */
void opener_free_batch(struct batch *batch);
DEFINE_OWNED(struct batch, opener_free_batch)
