/*
 * Remembers the latest deep stack of each thread, so that the next shares its pages. A queue of
 * deep samples then takes little more memory than one of shallow ones. All zeros is an empty one.
 */
#pragma once

#include "core/batch.h"

#define DEEP_STACKS_SLOTS 64

struct deep_stacks {
	struct deep_stack {
		struct stack_pages *pages;
		uint64_t time_ns;
	} slots[DEEP_STACKS_SLOTS]; /* by thread id; threads that meet in one share less */
};

/*
 * If @snapshot, of the sample @event, has a deep stack, turns that into pages, which last until the
 * next call unless a batch takes them. Adds the memory that this took to *@new_bytes.
 */
MUST_CHECK struct error *deep_stacks_share(struct deep_stacks *stacks, const struct event *event,
					   struct snapshot *snapshot, size_t *new_bytes);

/* Forgets the stacks of threads that have had no deep sample for a while. */
void deep_stacks_expire(struct deep_stacks *stacks, uint64_t now_ns);
void deep_stacks_deinit(struct deep_stacks *stacks);
