/* An image's functions by address, from its symbol tables and those of its debug file. */
#pragma once

#include "modules/image.h"

struct symtab_function {
	uint64_t start;
	uint64_t end;
	const char *name; /* lives as long as the image */
};

/* Gives the function that holds @address, or NULL. The first call reads the tables. */
MUST_CHECK struct error *symtab_find(struct image *image, uint64_t address,
				     const struct symtab_function **function);
