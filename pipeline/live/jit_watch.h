/*
 * Watches the processes that announce their code through gdb's JIT interface. It runs beside the
 * opener, since an entry may be removed, or its process gone, long before its samples are unwound.
 *
 * A process's files are searched for a descriptor once it has mapped generated code. Its lists are
 * read after each batch that has its samples, and between batches while they are changing. What was
 * read goes to the tracker with the process's next sample, as the event's @jit_news.
 */
#pragma once

#include "core/batch.h"
#include "core/map.h"
#include "modules/store.h"

/* The owner sets the first, and leaves the rest zeros. */
struct jit_watch {
	struct store *store;

	struct map processes; /* by pid */
	struct map files;     /* the descriptors that each has */
	uint64_t due_ns;      /* when jit_watch_poll() is next to be called, or 0 */
};

/* For a batch that the opener has been through. opener_free_batch() frees the news. */
MUST_CHECK struct error *jit_watch_follow(struct jit_watch *watch, struct batch *batch);

/* Reads the lists that are due. */
MUST_CHECK struct error *jit_watch_poll(struct jit_watch *watch);

void jit_watch_deinit(struct jit_watch *watch);
