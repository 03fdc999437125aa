#include "unwind/analysis/jumps.h"

#define MAX_SEGMENT_SIZE (256 * MIB)
#define BYTES_PER_READ (16 * KIB)

/* A jump is long if it spans this part of its segment. Those within functions mostly do not. */
#define LONG_JUMP_DIVISOR 1024

bool jumps_scan(struct jumps *jumps, const struct instruction_set *set, const struct code *code)
{
	uint64_t least = (code->end - code->start) / LONG_JUMP_DIVISOR;

	if (!set->find_long_jump || code->end - code->start > MAX_SEGMENT_SIZE ||
	    map_get_number(&jumps->scanned, code->start))
		return true;
	for (uint64_t start = code->start; start < code->end; start += BYTES_PER_READ) {
		uint8_t bytes[BYTES_PER_READ + INSTRUCTION_MAX_SIZE];
		size_t size = code_read(code, start, bytes, sizeof(bytes));
		int64_t distance;

		for (size_t at = 0;
		     (at = set->find_long_jump(bytes, at, size, &distance)) < BYTES_PER_READ;
		     at++) {
			const struct jump jump = { start + at + distance, start + at };

			if ((uint64_t)llabs(distance) >= least && jump.target >= code->start &&
			    jump.target < code->end && !vector_push(&jumps->sorted, jump))
				return false;
		}
	}
	vector_sort(&jumps->sorted, vector_compare_keys);
	return map_set_number(&jumps->scanned, code->start, 1);
}
