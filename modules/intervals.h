/* Finds which of many ranges of addresses hold an address. They may nest and overlap. */
#pragma once

#include "core/vector.h"

struct interval {
	uint64_t start;
	uint64_t end;
	uint32_t value; /* the owner's */
	uint32_t outer; /* the last earlier one that holds @start: its index plus one, or 0 */
};

/* All zeros is an empty one. Add, sort once, and then find. */
struct intervals {
	struct interval *items;
	size_t count;
	size_t capacity;
};

/* These return false without memory. An empty range is not added. */
MUST_CHECK bool intervals_add(struct intervals *all, uint64_t start, uint64_t end, uint32_t value);

/* Takes linear time. Those with the same start stay in the order in which they were added. */
MUST_CHECK bool intervals_sort(struct intervals *all);

/* Of those that hold @address, the one that starts last; or NULL. */
const struct interval *intervals_find(const struct intervals *all, uint64_t address);

/* The one before @inner that holds @address too, or NULL. */
const struct interval *intervals_outer(const struct intervals *all, const struct interval *inner,
				       uint64_t address);

#define intervals_for_each_at(item, all, address)                                \
	for (const struct interval *item = intervals_find(all, address); (item); \
	     (item) = intervals_outer(all, item, address))
