/* Tells whom a function calls: DWARF 5, section 3.4, and the GNU extension that it came from. */
#pragma once

#include "symbols/dwarf/split.h"

typedef VECTOR(const char *) name_list;

/* For a function whose addresses the linker has erased. */
#define CALL_SITES_ALL 0

/*
 * Adds the name of the callee of each call in @function that returns to @return_address, or NULL
 * for a call through a pointer. @split may be NULL. Returns false without memory.
 */
MUST_CHECK bool call_sites_list(struct dwarf_file *reader, const struct split_unit *split,
				Dwarf_Die *function, uint64_t return_address, name_list *callees);
