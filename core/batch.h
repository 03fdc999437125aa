/*
 * A batch keeps events beyond the call that delivered them, to be sorted or sent to another thread.
 * All zeros is an empty one.
 */
#pragma once

#include "core/arena.h"
#include "core/event.h"
#include "core/vector.h"

struct batch_entry {
	uint64_t time_ns;
	uint64_t sequence;
	struct event *event;
};

struct batch {
	VECTOR(struct batch_entry) entries;
	struct arena arena;
	VECTOR(struct stack_pages *) held;
	size_t page_bytes;  /* the memory of those pages, as their maker counted it */
	struct batch *next; /* for its owner's lists */
};

/*
 * Copies @event and all that a source captures with it. What is interned or set by a stage is not
 * copied, and neither are the strings of a header or a trigger: the source keeps those. The pages
 * of a deep stack are held.
 */
MUST_CHECK struct error *batch_add(struct batch *batch, const struct event *event);

/* Adds an EVENT_LOSS, unless @count is 0. */
MUST_CHECK struct error *batch_add_loss(struct batch *batch, uint64_t time_ns, enum loss_kind kind,
					uint64_t count);

/* By time. Events of one time stay in the order in which they were added. */
void batch_sort(struct batch *batch);

/* Empties it, and keeps the memory. */
void batch_reset(struct batch *batch);
void batch_deinit(struct batch *batch);
