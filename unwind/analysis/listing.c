#include "unwind/analysis/listing.h"

#include <string.h>

#include "unwind/analysis/callees.h"

/* Most code needs little analysis, and gets no memo until it has cost this many instructions. */
#define MEMO_AFTER 8192
#define MEMO_ENTRIES 8192

struct listing_memo_entry {
	uint64_t address;
	struct instruction instruction; /* of size 0 if the entry is free */
};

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

static struct listing_memo_entry *memo_entry(struct listing_memo *memo, uint64_t address)
{
	if (++memo->decoded == MEMO_AFTER)
		memo->entries = calloc(MEMO_ENTRIES, sizeof(*memo->entries));
	return memo->entries ? &memo->entries[address / 2 % MEMO_ENTRIES] : NULL;
}

bool listing_decode(struct listing *listing, uint64_t address, struct instruction *instruction)
{
	struct listing_memo_entry *entry = memo_entry(&listing->callees->memo, address);

	if (!listing->budget)
		return false;
	listing->budget--;
	if (entry && entry->address == address && entry->instruction.size) {
		*instruction = entry->instruction;
		return true;
	}
	*instruction = (struct instruction){ 0 };
	if (!listing->abi->instruction_set->decode(listing, address, instruction))
		return false;
	/* Without budget, the decoder could not look at the instructions around this one. */
	if (entry && listing->budget)
		*entry = (struct listing_memo_entry){ address, *instruction };
	return true;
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
