/*
 * Finds the function, the inlined calls and the line of an address within one unit of DWARF.
 *
 * The unit's functions are listed once, and the calls within a function when it is first asked for.
 */
#pragma once

#include "modules/intervals.h"
#include "modules/symtab.h"
#include "symbols/dwarf/split.h"
#include "symbols/place.h"

struct unit;

typedef VECTOR(const char *) name_list;

/* Gives the unit whose first DIE is at @root, or NULL if it cannot be read. */
MUST_CHECK struct error *unit_open(struct dwarf_file *reader, struct split_files *files,
				   uint64_t root, struct unit **unit);
void unit_free(struct unit *unit);
DEFINE_OWNED(struct unit, unit_free)

/* One description of some code. There are several if the linker has folded functions. */
struct unit_copy {
	struct unit *unit;		 /* NULL if nothing describes the code */
	uint32_t function;		 /* its index in the unit, or UINT32_MAX */
	const struct interval *sequence; /* of lines; or NULL */
};

/* For code that is not folded. */
MUST_CHECK struct error *unit_find_any_copy(struct unit *unit, uint64_t address,
					    struct unit_copy *copy);

/* For the function @symbol, which starts at @start. Leaves @copy as it is if the unit has none. */
MUST_CHECK struct error *unit_find_copy(struct unit *unit, uint64_t start, const char *symbol,
					struct unit_copy *copy);

MUST_CHECK struct error *unit_find_places(const struct unit_copy *copy, uint64_t address,
					  struct places *places);

/* Adds the callees of the call before @return_address, with NULL for one through a pointer. */
MUST_CHECK struct error *unit_list_callees(const struct unit_copy *copy, uint64_t return_address,
					   name_list *callees);

/* Adds the name of each function that holds @address. */
MUST_CHECK struct error *unit_list_names(struct unit *unit, uint64_t address, name_list *names);

/* Leaves @function as it is if none holds @address. */
MUST_CHECK struct error *unit_find_function(struct unit *unit, uint64_t address,
					    struct symtab_function *function);

/* Adds the addresses of @die, which is in @split unless that is NULL. False without memory. */
MUST_CHECK bool unit_add_ranges(struct intervals *to, struct dwarf_file *reader,
				const struct split_unit *split, Dwarf_Die *die, uint32_t value);

/* Whether the function is known to have internal linkage. */
bool unit_is_static(const struct unit_copy *copy);

/* Whether gcc has described a function @symbol, but left it no code of its own (-fipa-icf). */
bool unit_has_merged(struct unit *unit, const char *symbol);
