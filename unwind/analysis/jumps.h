/*
 * Knows the long jumps of an image by their targets. A compiler moves a function's cold blocks far
 * away from it, and then only such a jump tells whose they are.
 */
#pragma once

#include "core/map.h"
#include "unwind/analysis/instruction.h"

struct jump {
	uint64_t target;
	uint64_t source; /* bytes that look like a jump, which need not be an instruction */
};

/* All zeros is one that has read nothing yet. */
struct jumps {
	struct map scanned; /* the segments, by their starts */
	VECTOR(struct jump) sorted;
};

/* Adds the jumps of a segment, unless it has them or that is too large. False without memory. */
MUST_CHECK bool jumps_scan(struct jumps *jumps, const struct instruction_set *set,
			   const struct code *code);
