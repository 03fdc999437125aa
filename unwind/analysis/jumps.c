#include "unwind/analysis/jumps.h"

#define MAX_SEGMENT_SIZE (256 * MIB)
#define BYTES_PER_READ (16 * KIB)

/* A jump is long if it spans this part of its segment. Those within functions mostly do not. */
#define LONG_JUMP_DIVISOR 1024

static bool scan(struct jumps *jumps, const struct code_reader *reader)
{
	const struct instruction_set *set = reader->abi->instruction_set;
	const struct code *code = reader->code;
	uint64_t least = (code->end - code->start) / LONG_JUMP_DIVISOR;

	for (uint64_t start = code->start; start < code->end; start += BYTES_PER_READ) {
		uint8_t bytes[BYTES_PER_READ + INSTRUCTION_MAX_SIZE];
		size_t size = code_read(code, start, bytes, sizeof(bytes));
		int64_t distance;

		for (size_t at = 0;
		     (at = set->find_long_jump(bytes, at, size, &distance)) < BYTES_PER_READ;
		     at++) {
			const struct jump jump = { start + at + distance, start + at };

			if ((uint64_t)llabs(distance) >= least &&
			    code_reader_holds(reader, jump.target) &&
			    !vector_push(&jumps->sorted, jump))
				return false;
		}
	}
	return true;
}

size_t jumps_rank(struct jumps *jumps, struct code_reader *reader, uint64_t address)
{
	const struct code *code = reader->code;

	if (!code->image || !reader->abi->instruction_set->find_long_jump ||
	    code->end - code->start > MAX_SEGMENT_SIZE)
		return 0;
	if (!map_get_number(&jumps->scanned, code->start)) {
		code_reader_allocated(reader, map_set_number(&jumps->scanned, code->start, 1) &&
						      scan(jumps, reader));
		vector_sort(&jumps->sorted, vector_compare_keys);
	}
	return vector_rank(&jumps->sorted, address);
}

void jumps_deinit(struct jumps *jumps)
{
	map_deinit(&jumps->scanned);
	vector_deinit(&jumps->sorted);
}
