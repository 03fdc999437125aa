/* An image's DWARF, wherever it is kept: finds the unit of an address, and reads only that one. */
#pragma once

#include "symbols/dwarf/unit.h"

/* Gives the file that has the DWARF: @image, its debug file, or NULL. */
MUST_CHECK struct error *debug_info_holder(struct image *image, struct image **holder);

/* Adds to @places, which must be empty. */
MUST_CHECK struct error *debug_info_find(struct image *image, uint64_t address,
					 struct places *places);

/* Gives the piece of a function that holds @address. Its name is NULL if there is none. */
MUST_CHECK struct error *debug_info_find_function(struct image *image, uint64_t address,
						  struct symtab_function *function);

/* Gives any description of the code at @address. */
MUST_CHECK struct error *debug_info_find_copy(struct image *image, uint64_t address,
					      struct unit_copy *copy);

/* Gives NULL if no unit has @address. */
MUST_CHECK struct error *debug_info_open_unit_at(struct image *image, uint64_t address,
						 struct unit **unit);

/* A sequence of lines that holds an address. */
struct line_sequence {
	uint32_t unit;
	uint32_t first_line;
};

typedef VECTOR(struct line_sequence) sequence_list;

/* The first call reads the lines of every unit. */
MUST_CHECK struct error *debug_info_list_sequences(struct image *image, uint64_t address,
						   sequence_list *sequences);

/* Opens the unit of a sequence. Gives NULL if it cannot be read. */
MUST_CHECK struct error *debug_info_open_unit(struct image *image, uint32_t index,
					      struct unit **unit);
