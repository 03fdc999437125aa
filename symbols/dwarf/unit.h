/*
 * Finds the function, the inlined calls and the line of an address within one unit of DWARF.
 *
 * The unit's functions are listed once, and the calls within a function when it is first asked for.
 */
#pragma once

#include "modules/intervals.h"
#include "modules/symtab.h"
#include "symbols/dwarf/split.h"
#include "symbols/places.h"

struct unit;

/* Gives the unit whose first DIE is at @root, or NULL if it cannot be read. */
MUST_CHECK struct error *unit_open(struct reader *reader, struct split_files *files, uint64_t root,
				   struct unit **unit);
void unit_free(struct unit *unit);
DEFINE_OWNED(struct unit, unit_free)

MUST_CHECK struct error *unit_find(struct unit *unit, uint64_t address, struct places *places);

/* Leaves @function as it is if none holds @address. */
MUST_CHECK struct error *unit_find_function(struct unit *unit, uint64_t address,
					    struct symtab_function *function);

/* Adds the addresses of @die, which is in @split unless that is NULL. False without memory. */
MUST_CHECK bool unit_add_ranges(struct intervals *to, struct reader *reader,
				const struct split_unit *split, Dwarf_Die *die, uint32_t value);
