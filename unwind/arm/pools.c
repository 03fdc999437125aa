#include "unwind/arm/pools.h"

#include "unwind/arm/operation.h"

/* One sweep finds the data in a page. It starts a load's reach before, and so finds its step. */
#define PAGE_SIZE (4 * KIB)
#define REACH (4 * KIB + 64)
#define SPAN (REACH + PAGE_SIZE)

/* The facts keep a number for each line: a bit for each halfword, and one to make it not zero. */
#define LINE_SIZE 64
#define LINE_HALFWORDS (LINE_SIZE / ARM_HALFWORD)
#define LINE_IS_KNOWN BIT(LINE_HALFWORDS)

struct sweep {
	uint64_t start;
	size_t size;
	uint8_t bytes[SPAN + ARM_WORD];
	bool is_data[SPAN / ARM_HALFWORD + ARM_WORD];
};

static void mark(struct sweep *sweep, uint64_t offset, uint64_t size)
{
	for (uint64_t at = offset; at < MIN(offset + size, SPAN); at += ARM_HALFWORD)
		sweep->is_data[at / ARM_HALFWORD] = true;
}

/* The table ends at the nearest of its targets, or sooner if a comparison has given its length. */
static void mark_table(struct sweep *sweep, size_t offset, size_t entry_size, uint64_t count)
{
	uint64_t end = count ? count * entry_size : SPAN;

	for (size_t at = 0; at < end && offset + at < sweep->size; at += entry_size) {
		uint16_t entry = 0;

		memcpy(&entry, sweep->bytes + offset + at, entry_size);
		end = MIN(end, MAX((uint64_t)entry * ARM_HALFWORD, at));
	}
	mark(sweep, offset, end);
}

static void mark_operands(struct sweep *sweep, const struct arm_operation *operation,
			  uint64_t *limit)
{
	const struct instruction *instruction = &operation->instruction;
	const struct effect *first = &instruction->effects[0];

	if (operation->literal_size && operation->literal > operation->address)
		mark(sweep, operation->literal - sweep->start, operation->literal_size);
	if (!instruction->effect_count)
		return;
	if (first->kind == EFFECT_LOOKUP && first->size && first->size < ARM_WORD && first->offset)
		mark_table(sweep, first->offset - sweep->start, first->size, *limit);
	*limit = first->kind == EFFECT_LIMIT ? first->offset : 0;
}

/*
 * Data that was taken for code may seem to load a constant. So a single word is no pool if the
 * instruction before runs into it.
 */
static void run(struct sweep *sweep, uint64_t thumb_bit)
{
	bool runs_on = false;
	uint64_t limit = 0;

	for (size_t at = 0; at < sweep->size;) {
		bool *is_data = &sweep->is_data[at / ARM_HALFWORD];
		struct arm_operation operation;
		uint32_t memory;

		if (is_data[0] && runs_on && !is_data[2])
			is_data[0] = is_data[1] = false;
		if (is_data[0]) {
			at += thumb_bit ? ARM_HALFWORD : ARM_WORD;
			runs_on = false;
			continue;
		}
		memcpy(&memory, sweep->bytes + at, sizeof(memory));
		arm_operation_decode(sweep->start + at + thumb_bit, memory, &operation);
		mark_operands(sweep, &operation, &limit);
		if (!operation.instruction.is_padding)
			runs_on = operation.instruction.flow == FLOW_NEXT &&
				  !operation.is_system_call;
		at += is_data[1] && thumb_bit ? ARM_HALFWORD : operation.instruction.size;
	}
}

static void sweep_page(struct code_reader *reader, uint64_t page, uint64_t thumb_bit)
{
	uint64_t first = (reader->code->start + ARM_WORD - 1) / ARM_WORD * ARM_WORD;
	struct sweep sweep = { .start = MAX(excess(page, REACH), first) };

	sweep.size = code_reader_read(reader, sweep.start, sweep.bytes,
				      excess(page + PAGE_SIZE, sweep.start));
	run(&sweep, thumb_bit);
	for (uint64_t line = page; line < page + PAGE_SIZE; line += LINE_SIZE) {
		uint64_t bits = LINE_IS_KNOWN;

		for (uint64_t i = 0, offset = line - sweep.start; i < LINE_HALFWORDS;
		     i++, offset += ARM_HALFWORD) {
			if (offset < sweep.size && sweep.is_data[offset / ARM_HALFWORD])
				bits |= BIT(i);
		}
		code_reader_allocated(reader, map_set_number(&reader->facts->data_in_code,
							     line + thumb_bit, bits));
	}
}

bool arm_pools_hold(struct code_reader *reader, uint64_t address)
{
	uint64_t thumb_bit = address & ARM_THUMB_BIT;
	uint64_t key = address / LINE_SIZE * LINE_SIZE + thumb_bit;

	if (!map_get_number(&reader->facts->data_in_code, key))
		sweep_page(reader, address / PAGE_SIZE * PAGE_SIZE, thumb_bit);
	return map_get_number(&reader->facts->data_in_code, key) &
	       BIT(address % LINE_SIZE / ARM_HALFWORD);
}
