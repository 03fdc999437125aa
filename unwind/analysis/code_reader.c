#include "unwind/analysis/code_reader.h"

#include <string.h>

#include "unwind/analysis/callees.h"

/* Most code needs little analysis, and gets no memo until it has cost this many instructions. */
#define MEMO_AFTER 8192
#define MEMO_ENTRIES 8192

struct decode_memo_entry {
	uint64_t address;
	struct instruction instruction; /* of size 0 if the entry is free */
};

void code_reader_init(struct code_reader *reader, const struct abi *abi, const struct code *code,
		      struct callees *callees)
{
	reader->abi = abi;
	reader->code = code;
	reader->callees = callees;
	reader->budget = CODE_READER_BUDGET;
	reader->lacks_memory = false;
	for (size_t i = 0; i < CODE_READER_BLOCKS; i++)
		reader->blocks[i].address = UINT64_MAX;
}

static const struct code_reader_block *block_at(struct code_reader *reader, uint64_t address)
{
	uint64_t number = address / CODE_READER_BLOCK_SIZE;
	uint64_t start = MAX(number * CODE_READER_BLOCK_SIZE, reader->code->start);
	struct code_reader_block *block = &reader->blocks[number % CODE_READER_BLOCKS];

	if (block->address != start) {
		block->address = start;
		block->size = code_read(reader->code, start, block->bytes,
					CODE_READER_BLOCK_SIZE - start % CODE_READER_BLOCK_SIZE);
	}
	return block;
}

size_t code_reader_read(struct code_reader *reader, uint64_t address, void *to, size_t size)
{
	size_t done = 0;

	while (done < size && code_reader_holds(reader, address + done)) {
		const struct code_reader_block *block = block_at(reader, address + done);
		size_t skipped = address + done - block->address, part;

		if (skipped >= block->size)
			break;
		part = MIN(size - done, block->size - skipped);
		memcpy((uint8_t *)to + done, block->bytes + skipped, part);
		done += part;
	}
	return done;
}

static struct decode_memo_entry *memo_entry(struct decode_memo *memo, uint64_t address)
{
	if (++memo->decoded == MEMO_AFTER)
		memo->entries = calloc(MEMO_ENTRIES, sizeof(*memo->entries));
	return memo->entries ? &memo->entries[address / 2 % MEMO_ENTRIES] : NULL;
}

bool code_reader_decode(struct code_reader *reader, uint64_t address,
			struct instruction *instruction)
{
	struct decode_memo_entry *entry = memo_entry(&reader->callees->memo, address);

	if (!reader->budget)
		return false;
	reader->budget--;
	if (entry && entry->address == address && entry->instruction.size) {
		*instruction = entry->instruction;
		return true;
	}
	*instruction = (struct instruction){ 0 };
	if (!reader->abi->instruction_set->decode(reader, address, instruction))
		return false;
	/* Without budget, the decoder could not look at the instructions around this one. */
	if (entry && reader->budget)
		*entry = (struct decode_memo_entry){ address, *instruction };
	return true;
}

bool code_reader_call_before(struct code_reader *reader, uint64_t address, struct instruction *call)
{
	for (const uint8_t *size = reader->abi->instruction_set->call_sizes; *size; size++) {
		if (code_reader_decode(reader, address - *size, call) && call->size == *size &&
		    call->flow == FLOW_CALL && (call->target || call->target_slot))
			return true;
	}
	return false;
}
