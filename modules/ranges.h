/* Where an image's functions start and end, as its CFI says. Stripping leaves that in place. */
#pragma once

#include "modules/section.h"

struct code_range {
	uint64_t start;
	uint64_t end;
	bool is_function; /* otherwise it is the gap between two, and may reach 0 or UINT64_MAX */
};

/*
 * Gives the range that holds @address. It asks the index of .eh_frame, and reads .debug_frame,
 * wherever that is kept, for the first address that .eh_frame does not cover.
 */
MUST_CHECK struct error *ranges_find(struct image *image, uint64_t address,
				     struct code_range *range);
