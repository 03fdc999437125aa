#include "unwind/analysis/listing.h"

#include <string.h>

void listing_init(struct listing *listing, const struct abi *abi, const struct code *code,
		  struct callees *callees)
{
	listing->abi = abi;
	listing->code = code;
	listing->callees = callees;
	listing->budget = LISTING_BUDGET;
	listing->lacks_memory = false;
	for (size_t i = 0; i < LISTING_BLOCKS; i++)
		listing->blocks[i].address = UINT64_MAX;
}

static const struct listing_block *block_at(struct listing *listing, uint64_t address)
{
	uint64_t number = address / LISTING_BLOCK_SIZE;
	uint64_t start = MAX(number * LISTING_BLOCK_SIZE, listing->code->start);
	struct listing_block *block = &listing->blocks[number % LISTING_BLOCKS];

	if (block->address != start) {
		block->address = start;
		block->size = code_read(listing->code, start, block->bytes,
					LISTING_BLOCK_SIZE - start % LISTING_BLOCK_SIZE);
	}
	return block;
}

size_t listing_read(struct listing *listing, uint64_t address, void *to, size_t size)
{
	size_t done = 0;

	while (done < size && listing_holds(listing, address + done)) {
		const struct listing_block *block = block_at(listing, address + done);
		size_t skipped = address + done - block->address, part;

		if (skipped >= block->size)
			break;
		part = MIN(size - done, block->size - skipped);
		memcpy((uint8_t *)to + done, block->bytes + skipped, part);
		done += part;
	}
	return done;
}

bool listing_decode(struct listing *listing, uint64_t address, struct instruction *instruction)
{
	if (!listing->budget)
		return false;
	listing->budget--;
	*instruction = (struct instruction){ 0 };
	return listing->abi->instruction_set->decode(listing, address, instruction);
}

bool listing_call_before(struct listing *listing, uint64_t address, struct instruction *call)
{
	for (const uint8_t *size = listing->abi->instruction_set->call_sizes; *size; size++) {
		if (listing_decode(listing, address - *size, call) && call->size == *size &&
		    call->flow == FLOW_CALL && (call->target || call->target_slot))
			return true;
	}
	return false;
}
