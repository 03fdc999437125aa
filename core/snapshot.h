/* A snapshot: a thread's user registers and a copy of its live stack, at one moment. */
#pragma once

#include "core/arch.h"
#include "core/snapshot_range.h"

/* A signal handler or a runtime's own stack continues on another; each is a range. */
#define SNAPSHOT_MAX_RANGES 4
#define SNAPSHOT_MAX_BYTES (8 * MIB)

struct snapshot {
	enum arch arch;
	uint64_t known_registers; /* a bit for each of @registers that holds a value */
	uint64_t registers[ARCH_REGISTER_COUNT];
	uint32_t live_bytes; /* the size of the whole stack; 0 if not known */
	uint32_t range_count;
	struct snapshot_range ranges[SNAPSHOT_MAX_RANGES]; /* the first holds the stack pointer */
};

enum snapshot_result {
	SNAPSHOT_READ,
	SNAPSHOT_OUTSIDE, /* the address is in no range */
	SNAPSHOT_MISSING, /* its page could not be copied */
};

/* The address of the instruction at which the thread is. */
static inline uint64_t snapshot_pc(const struct snapshot *snapshot)
{
	uint64_t pc = snapshot->registers[arch_registers(snapshot->arch)->program_counter];

	return snapshot->arch == ARCH_ARM ? pc & ~ARM_THUMB_BIT : pc;
}

/*
 * A 64-bit kernel keeps each register of 32-bit code in one of its own, and BPF records and
 * recordings have it under the number of that one. These renumber a snapshot's registers from and
 * to that form. They leave a snapshot of 64-bit code as it is.
 */
void snapshot_narrow_registers(struct snapshot *snapshot);
void snapshot_widen_registers(struct snapshot *snapshot);

/* The range that holds @address, or NULL. */
static inline const struct snapshot_range *snapshot_range_at(const struct snapshot *snapshot,
							     uint64_t address)
{
	for (uint32_t i = 0; i < snapshot->range_count; i++) {
		if (address - snapshot->ranges[i].address < snapshot->ranges[i].size)
			return &snapshot->ranges[i];
	}
	return NULL;
}

/* The @size bytes at @offset must be within the range. */
void snapshot_range_read(const struct snapshot_range *range, size_t offset, void *to, size_t size);

/* How much of the live stack is not in the snapshot, at most. */
uint64_t snapshot_missed_bytes(const struct snapshot *snapshot);

/* Reads an integer of 1 to 8 bytes. */
enum snapshot_result snapshot_read(const struct snapshot *snapshot, uint64_t address, size_t size,
				   uint64_t *value);
