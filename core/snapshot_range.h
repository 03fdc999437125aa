/* One contiguous part of the stack that a snapshot has copied. */
#pragma once

#include "core/base.h"

/* The unit in which missing memory is noted, whatever the size of the machine's pages. */
#define SNAPSHOT_PAGE_SIZE 4096

struct stack_pages;

struct snapshot_range {
	uint64_t address;
	const uint8_t *bytes; /* zeros where a page is missing */
	uint32_t size;
	/* NULL, or a byte for each page that the range touches: not zero if it is missing. */
	const uint8_t *missing;
	struct stack_pages *pages; /* unless NULL, these have the bytes, and @bytes is NULL */
};

/* The length of the range's @missing. */
static inline size_t snapshot_range_pages(const struct snapshot_range *range)
{
	return (range->address % SNAPSHOT_PAGE_SIZE + range->size + SNAPSHOT_PAGE_SIZE - 1) /
	       SNAPSHOT_PAGE_SIZE;
}
