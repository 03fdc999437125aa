#include "unwind/arm/listing.h"

#include "unwind/arm/pools.h"

/* The last instruction of an IT is at most so far from it. */
#define IT_REACH (ARM_HALFWORD + 3 * ARM_WORD)

/* A longer run of halfwords that could each begin a wide instruction is taken to be even. */
#define MAX_WIDE_RUN 256

static uint16_t halfword_at(struct code_reader *reader, uint64_t address)
{
	uint16_t halfword = 0;

	code_reader_read(reader, arm_untagged(address), &halfword, sizeof(halfword));
	return halfword;
}

/* Any other halfword ends an instruction, so from there on the wide ones come in pairs. */
static bool begins_instruction(struct code_reader *reader, uint64_t address)
{
	unsigned count = 0;

	for (; count < MAX_WIDE_RUN; count++) {
		address -= ARM_HALFWORD;
		if (!t32_is_wide(halfword_at(reader, address)) || arm_pools_hold(reader, address))
			break;
	}
	return count % 2 == 0;
}

/* The state of an IT is a condition and four more bits. The lower five shift at each step. */
static uint8_t condition_from(struct code_reader *reader, uint64_t if_then, uint64_t address)
{
	uint8_t state = halfword_at(reader, if_then);

	for (uint64_t at = if_then + ARM_HALFWORD; at < address;) {
		at += t32_is_wide(halfword_at(reader, at)) ? ARM_WORD : ARM_HALFWORD;
		state = (state & 0xe0) | (state << 1 & 0x1f);
	}
	return state & 0x0f ? MIN(state >> 4, ARM_ALWAYS) : ARM_ALWAYS;
}

static uint8_t thumb_condition(struct code_reader *reader, uint64_t address)
{
	for (unsigned back = ARM_HALFWORD; back <= IT_REACH; back += ARM_HALFWORD) {
		if (t32_is_if_then(halfword_at(reader, address - back)) &&
		    begins_instruction(reader, address - back) &&
		    !arm_pools_hold(reader, address - back))
			return condition_from(reader, address - back, address);
	}
	return ARM_ALWAYS;
}

bool arm_listing_read(struct code_reader *reader, uint64_t address, struct arm_operation *operation)
{
	uint32_t memory = 0;
	size_t size = code_reader_read(reader, arm_untagged(address), &memory, sizeof(memory));

	arm_operation_decode(address, memory, operation);
	if (arm_is_thumb(address) && operation->condition == ARM_ALWAYS)
		operation->condition = thumb_condition(reader, address);
	return size >= operation->instruction.size &&
	       (arm_is_thumb(address) || address % ARM_WORD == 0);
}

static bool read_code(struct code_reader *reader, uint64_t address, struct arm_operation *operation)
{
	return arm_listing_read(reader, address, operation) && !arm_pools_hold(reader, address);
}

bool arm_listing_next(struct code_reader *reader, struct arm_operation *operation)
{
	return read_code(reader, operation->address + operation->instruction.size, operation);
}

bool arm_listing_previous(struct code_reader *reader, struct arm_operation *operation)
{
	uint64_t address = operation->address;
	bool is_short = arm_is_thumb(address) && begins_instruction(reader, address - ARM_HALFWORD);

	return read_code(reader, address - (is_short ? ARM_HALFWORD : ARM_WORD), operation);
}
