#include "core/snapshot.h"

#include <string.h>

#include "core/stack_pages.h"

static bool is_missing(const struct snapshot_range *range, uint64_t offset)
{
	return range->missing &&
	       range->missing[(range->address % SNAPSHOT_PAGE_SIZE + offset) / SNAPSHOT_PAGE_SIZE];
}

void snapshot_range_read(const struct snapshot_range *range, size_t offset, void *to, size_t size)
{
	if (range->pages)
		stack_pages_read(range->pages, range->address + offset, to, size);
	else if (size)
		memcpy(to, range->bytes + offset, size);
}

enum snapshot_result snapshot_read(const struct snapshot *snapshot, uint64_t address, size_t size,
				   uint64_t *value)
{
	*value = 0;
	for (uint32_t i = 0; i < snapshot->range_count; i++) {
		const struct snapshot_range *range = &snapshot->ranges[i];
		uint64_t offset = address - range->address;

		if (offset >= range->size || size > range->size - offset)
			continue;
		if (is_missing(range, offset) || is_missing(range, offset + size - 1))
			return SNAPSHOT_MISSING;
		snapshot_range_read(range, offset, value, size);
		return SNAPSHOT_READ;
	}
	return SNAPSHOT_OUTSIDE;
}

uint64_t snapshot_missed_bytes(const struct snapshot *snapshot)
{
	uint64_t copied = 0;

	for (uint32_t i = 0; i < snapshot->range_count; i++)
		copied += snapshot->ranges[i].size;
	return snapshot->live_bytes ? excess(snapshot->live_bytes, copied) : SNAPSHOT_MAX_BYTES;
}
