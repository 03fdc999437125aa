/*
 * Finds the descriptions of functions that a linker folded, each of which is a "copy" of one code.
 *
 * gold leaves every description whole. lld and mold erase the addresses in the DIEs of all copies
 * but one, so that the others have lines and callees, but no inlined calls.
 */
#pragma once

#include "symbols/dwarf/unit.h"

struct copy_counts {
	size_t all;	 /* sequences of lines that hold the address */
	size_t distinct; /* those that cannot be duplicates of one inline function */
};

/* The first call for an image reads all of its tables of lines. */
MUST_CHECK struct error *copies_count(struct image *image, uint64_t address,
				      struct copy_counts *counts);

/* Adds the names of those whose DIEs still hold @address. */
MUST_CHECK struct error *copies_list_names(struct image *image, uint64_t address, name_list *names);

/* Gives the copy with the symbol @symbol, which starts at @start. Its unit is NULL if none is. */
MUST_CHECK struct error *copies_find(struct image *image, uint64_t start, const char *symbol,
				     struct unit_copy *copy);
