/*
 * Knows the long jumps of an image by their targets. A compiler moves a function's cold blocks far
 * away from it, and then only such a jump tells whose they are.
 */
#pragma once

#include "core/map.h"
#include "unwind/analysis/code_reader.h"

struct jump {
	uint64_t target;
	uint64_t source; /* bytes that look like a jump, which need not be an instruction */
};

/* All zeros is one that has read nothing yet. */
struct jumps {
	struct map scanned; /* the segments, by their starts */
	VECTOR(struct jump) sorted;
};

/*
 * How many jumps of @sorted have a target of at most @address. The first call for a segment reads
 * all of it, unless it is too large.
 */
size_t jumps_rank(struct jumps *jumps, struct code_reader *reader, uint64_t address);
void jumps_deinit(struct jumps *jumps);
