/* What the DIE of a function says of its name and of where it was written. */
#pragma once

#include "symbols/dwarf/dwarf_file.h"

/* Bounds the work on a hostile file. */
#define DIE_MAX_DEPTH 256

#define die_for_each_child(child, parent)                          \
	for (int status = dwarf_child(parent, child); status == 0; \
	     status = dwarf_siblingof(child, child))

/* Whether a function's DIE of this tag is a part of its body, other than an inlined call. */
bool die_is_block(int tag);

/* The value of the DIE's own attribute @name. A string that is not there is NULL. */
const char *die_string(Dwarf_Die *die, unsigned name);
uint64_t die_number(Dwarf_Die *die, unsigned name, uint64_t otherwise);

/* The mangled name if there is one; or NULL. */
const char *die_name(struct dwarf_file *reader, Dwarf_Die die);

enum name_fit {
	FIT_NONE,
	FIT_LIKELY,
	FIT_EXACT,
};

/* Whether a function of which die_name() gives @name, which may be NULL, has the symbol @symbol. */
enum name_fit die_name_fit(const char *name, const char *symbol);

/* The line on which the function begins, or 0. */
uint32_t die_start_line(struct dwarf_file *reader, Dwarf_Die die);

/* The number of its file in the table of the unit of @die; UINT64_MAX if that unit does not say. */
uint64_t die_file(struct dwarf_file *reader, Dwarf_Die die);

/* Whether other units can refer to the function. */
bool die_is_external(struct dwarf_file *reader, Dwarf_Die die);
