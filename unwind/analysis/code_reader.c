#include "unwind/analysis/code_reader.h"

#include <string.h>

/* The cache of decoded instructions begins afresh once it has this many. */
#define MAX_DECODED 8192

void code_reader_init(struct code_reader *reader, const struct location *at)
{
	reader->abi = at->abi;
	reader->code = &at->code;
	reader->extensions = at->extensions;
	reader->facts = &at->cache->facts;
	reader->mode = at->address & at->abi->mode_bit;
	reader->depth = 0;
	reader->budget = at->abi->instruction_set ? CODE_READER_BUDGET : 0;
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

/* Most instructions have one effect or none, so the cache keeps no room for more. */
static size_t used_size(const struct instruction *instruction)
{
	return offsetof(struct instruction, effects) +
	       instruction->effect_count * sizeof(struct effect);
}

static void remember(struct code_reader *reader, uint64_t address,
		     const struct instruction *instruction)
{
	struct code_facts *facts = reader->facts;
	const struct instruction *copy;

	if (facts->decoded.count == MAX_DECODED) {
		map_clear(&facts->decoded);
		arena_reset(&facts->instructions);
	}
	copy = arena_copy(&facts->instructions, instruction, used_size(instruction));
	code_reader_allocated(reader, copy && map_set(&facts->decoded, address, copy));
}

bool code_reader_decode(struct code_reader *reader, uint64_t address,
			struct instruction *instruction)
{
	const struct instruction *known = map_get(&reader->facts->decoded, address);

	if (!reader->budget)
		return false;
	reader->budget--;
	reader->facts->decoded_count++;
	*instruction = (struct instruction){ 0 };
	if (known) {
		memcpy(instruction, known, used_size(known));
		return true;
	}
	if (!reader->abi->instruction_set->decode(reader, address, instruction))
		return false;
	/* Without budget, the decoder could not look at the instructions around this one. */
	if (reader->budget)
		remember(reader, address, instruction);
	return true;
}

static bool find_call(struct code_reader *reader, uint64_t address, bool is_inlined,
		      struct instruction *call)
{
	if (!reader->abi->instruction_set)
		return false;
	for (const uint8_t *size = reader->abi->instruction_set->call_sizes; *size; size++) {
		if (!code_reader_decode(reader, address - *size, call) || call->size != *size)
			continue;
		if (is_inlined ? call->is_inlined_call
			       : call->flow == FLOW_CALL && (call->target || call->target_slot))
			return true;
	}
	return false;
}

bool code_reader_call_before(struct code_reader *reader, uint64_t address, struct instruction *call)
{
	return find_call(reader, address, false, call);
}

bool code_reader_follows_inlined_call(struct code_reader *reader, uint64_t address)
{
	return find_call(reader, address, true, &(struct instruction){ 0 });
}
