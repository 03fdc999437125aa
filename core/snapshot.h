/* A snapshot: a thread's user registers and a copy of its live stack, at one moment. */
#pragma once

#include "core/arch.h"

/* A signal handler or a runtime's own stack continues on another; each is a range. */
#define SNAPSHOT_MAX_RANGES 4
#define SNAPSHOT_MAX_BYTES (8 * MIB)

/* The unit in which missing memory is noted, whatever the size of the machine's pages. */
#define SNAPSHOT_PAGE_SIZE 4096

struct stack_pages;

struct snapshot_range {
	uint64_t address;
	const uint8_t *bytes; /* zeros where a page is missing */
	uint32_t size;
	/* One byte, not zero if the page is missing, for each page that the range touches; or NULL.
	 */
	const uint8_t *missing;
	struct stack_pages *pages; /* unless NULL, these have the bytes, and @bytes is NULL */
};

struct snapshot {
	enum arch arch;
	uint64_t known_registers; /* a bit for each of @registers that holds a value */
	uint64_t registers[ARCH_REGISTER_COUNT];
	uint32_t
		live_bytes; /* the size of a copy that would hold the whole stack; 0 if not known */
	uint32_t range_count;
	struct snapshot_range ranges[SNAPSHOT_MAX_RANGES]; /* the first holds the stack pointer */
};

enum snapshot_result {
	SNAPSHOT_READ,
	SNAPSHOT_OUTSIDE, /* the address is in no range */
	SNAPSHOT_MISSING, /* its page could not be copied */
};

/* The length of the range's @missing. */
static inline size_t snapshot_range_pages(const struct snapshot_range *range)
{
	return (range->address % SNAPSHOT_PAGE_SIZE + range->size + SNAPSHOT_PAGE_SIZE - 1) /
	       SNAPSHOT_PAGE_SIZE;
}

/* The @size bytes at @offset must be within the range. */
void snapshot_range_read(const struct snapshot_range *range, size_t offset, void *to, size_t size);

/* How much of the live stack is not in the snapshot, at most. */
uint64_t snapshot_missed_bytes(const struct snapshot *snapshot);

/* Reads an integer of 1 to 8 bytes. */
enum snapshot_result snapshot_read(const struct snapshot *snapshot, uint64_t address, size_t size,
				   uint64_t *value);
