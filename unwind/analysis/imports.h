/* Says which symbol the dynamic linker puts in a slot of an image. It needs no section headers. */
#pragma once

#include "core/map.h"
#include "modules/image.h"

/* All zeros is one that has read nothing yet. */
struct imports {
	bool is_read;
	uint64_t got;
	uint64_t symbol_table;
	uint64_t string_table;
	uint64_t relative_table; /* the relocations that name no symbol, sorted by address */
	uint64_t relative_count;
	struct map symbols; /* indexes, by the address of the slot */
};

struct import {
	char name[64];	     /* its beginning, if it is longer */
	uint64_t definition; /* where the image itself defines the function, or 0 */
};

/* Sets @found, and if it is true, @import. Returns false without memory. */
MUST_CHECK bool imports_find(struct imports *imports, const struct image *image, uint64_t slot,
			     struct import *import, bool *found);

/*
 * Gives the address within the image that the dynamic linker puts in @slot, or 0. lld leaves zeros
 * in a 64-bit file there. Returns false without memory.
 */
MUST_CHECK bool imports_find_pointer(struct imports *imports, const struct image *image,
				     uint64_t slot, uint64_t *pointer);

/* Gives the address of _GLOBAL_OFFSET_TABLE_, or 0. Returns false without memory. */
MUST_CHECK bool imports_find_got(struct imports *imports, const struct image *image, uint64_t *got);
