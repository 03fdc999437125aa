/* An image's DWARF, wherever it is kept: finds the unit of an address, and reads only that one. */
#pragma once

#include "modules/symtab.h"
#include "symbols/places.h"

/* Gives the file that has the DWARF: @image, its debug file, or NULL. */
MUST_CHECK struct error *debug_info_holder(struct image *image, struct image **holder);

/* Adds to @places, which must be empty. */
MUST_CHECK struct error *debug_info_find(struct image *image, uint64_t address,
					 struct places *places);

/* Gives the piece of a function that holds @address. Its name is NULL if there is none. */
MUST_CHECK struct error *debug_info_find_function(struct image *image, uint64_t address,
						  struct symtab_function *function);
