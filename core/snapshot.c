#include "core/snapshot.h"

#include <string.h>

#include "core/stack_pages.h"

/* For each register of 32-bit code, the number of the 64-bit one that holds it. */
static const uint8_t wide_numbers[ARCH_COUNT][ARM_PC + 1] = {
	[ARCH_X86] = { X86_64_RAX, X86_64_RCX, X86_64_RDX, X86_64_RBX, X86_64_RSP, X86_64_RBP,
		       X86_64_RSI, X86_64_RDI, X86_64_RIP },
	[ARCH_ARM] = { 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, ARM64_SP, 14, ARM64_PC },
};

static void renumber(struct snapshot *snapshot, bool widens)
{
	uint64_t registers[ARCH_REGISTER_COUNT] = { 0 }, known = 0;

	for (unsigned i = 0; i <= arch_registers(snapshot->arch)->program_counter; i++) {
		unsigned wide = wide_numbers[snapshot->arch][i];
		unsigned from = widens ? i : wide, to = widens ? wide : i;

		if (snapshot->known_registers & BIT(from)) {
			registers[to] = (uint32_t)snapshot->registers[from];
			known |= BIT(to);
		}
	}
	memcpy(snapshot->registers, registers, sizeof(registers));
	snapshot->known_registers = known;
}

void snapshot_narrow_registers(struct snapshot *snapshot)
{
	if (arch_is_32_bit(snapshot->arch))
		renumber(snapshot, false);
}

void snapshot_widen_registers(struct snapshot *snapshot)
{
	if (arch_is_32_bit(snapshot->arch))
		renumber(snapshot, true);
}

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
		/* A copy of a fixed size is one instruction, and nearly all are of a word. */
		if (likely(size == sizeof(*value) && !range->pages))
			memcpy(value, range->bytes + offset, sizeof(*value));
		else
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
