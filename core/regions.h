/*
 * A set of address ranges that do not overlap, such as a process's mappings. A new range replaces
 * whatever it overlaps.
 *
 * The ranges are kept in order, in short arrays called runs, which are counted by reference and
 * copied on write. So a change rewrites one run, however many there are, and a copy shares all.
 */
#pragma once

#include "core/vector.h"

/* The first fields of every item. */
struct __attribute__((may_alias)) region {
	uint64_t start;
	uint64_t end;
	uint64_t file_offset; /* of @start; it keeps step when the front is cut off */
};

#define REGION_BEGINS(type)                                         \
	(offsetof(type, start) == offsetof(struct region, start) && \
	 offsetof(type, end) == offsetof(struct region, end) &&     \
	 offsetof(type, file_offset) == offsetof(struct region, file_offset))

struct region_type {
	size_t size;
	/* Optional: called for each copy of an item as it is made, and as it is dropped. */
	void (*hold)(const void *item);
	void (*release)(const void *item);
};

struct region_run {
	uint64_t start; /* of its first item */
	uint64_t end;	/* of its last */
	size_t count;
	struct region_block *block;
};

/* All zeros but for @type is an empty one. */
struct regions {
	/* A vector of the runs. */
	struct region_run *items;
	size_t count;
	size_t capacity;

	const struct region_type *type;
	size_t total; /* of the items in all runs */
};

/* Without memory, these return false and change nothing. @item must not be empty; @to must be. */
MUST_CHECK bool regions_put(struct regions *regions, const void *item);
MUST_CHECK bool regions_copy(struct regions *to, const struct regions *from);

void regions_deinit(struct regions *regions);

/* The rest give an item that is valid until the next change, or NULL. */

const void *regions_find(const struct regions *regions, uint64_t address);

/* The highest that overlaps the addresses from @start up to @end. */
const void *regions_last_within(const struct regions *regions, uint64_t start, uint64_t end);

/* The one after @item, or the lowest if that is NULL. */
const void *regions_next(const struct regions *regions, const void *item);

/* Declares @item as a pointer to each @type in turn, the lowest first. */
#define regions_for_each(type, item, regions)                      \
	for (const type *item = regions_next(regions, NULL); item; \
	     (item) = regions_next(regions, item))
