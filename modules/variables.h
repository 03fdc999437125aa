/* An image's global and static variables by address, from the same tables as its functions. */
#pragma once

#include "modules/image.h"

struct variable {
	uint64_t start;
	const char *name;   /* NULL if there is none; it lives as long as the image */
	size_t name_length; /* without a version */
};

/*
 * Whether @address is in a writable segment, such as that of .data and .bss. This reads no table.
 */
bool variables_may_be_at(const struct image *image, uint64_t address);

/* Gives the variable that holds @address. The first call reads the tables. */
MUST_CHECK struct error *variables_find(struct image *image, uint64_t address,
					struct variable *variable);
