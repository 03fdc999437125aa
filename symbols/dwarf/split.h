/*
 * Opens the half of a unit that -gsplit-dwarf left in a .dwo file, or that dwp put in a package.
 *
 * libdw has no way to be told which skeleton such a half belongs to. So its addresses, which are
 * in the skeleton's .debug_addr, and its range lists, which count from the skeleton's address, are
 * read here.
 */
#pragma once

#include "symbols/dwarf/dwarf_file.h"

/* What the split units of one module share. The caller sets the first three fields. */
struct split_files {
	const struct image *module;
	const struct image *holder; /* of the skeletons */
	const struct debug_sections *skeletons;

	bool has_sought_package;
	bool has_noted_absence;
	struct image *package; /* or NULL */
	struct debug_sections packed;
	struct section index;
};

void split_files_deinit(struct split_files *files);

struct split_unit {
	struct dwarf_file reader;
	Dwarf_Die root;

	uint64_t id;
	Dwarf_Half version;
	uint8_t address_size;
	uint64_t base_address;
	uint64_t ranges_base;
	struct section addresses;		  /* its part of the skeletons' .debug_addr */
	struct debug_sections own;		  /* those of its .dwo file */
	struct section view[DEBUG_SECTION_COUNT]; /* what the reader sees; it owns nothing */
	const struct split_files *files;
};

bool split_is_skeleton(Dwarf_Die *root);

/* Gives the other half of @skeleton, or NULL if no file has it, which is noted once. */
MUST_CHECK struct error *split_open(struct split_files *files, Dwarf_Die *skeleton,
				    struct split_unit **unit);
void split_free(struct split_unit *unit);
DEFINE_OWNED(struct split_unit, split_free)

/* As dwarf_formaddr(), for a DIE in @unit, which may be NULL. Returns whether it is an address. */
bool split_address(const struct split_unit *unit, Dwarf_Attribute *attribute, uint64_t *address);

/* The range of a DIE that has DW_AT_low_pc and DW_AT_high_pc. */
bool split_single_range(const struct split_unit *unit, Dwarf_Die *die, uint64_t *start,
			uint64_t *end);

/* A walk through the DW_AT_ranges of a DIE. */
struct split_ranges {
	const struct split_unit *unit;
	struct cursor cursor;
	uint64_t base;
};

struct split_ranges split_ranges_of(const struct split_unit *unit, Dwarf_Attribute *attribute);
bool split_ranges_next(struct split_ranges *ranges, uint64_t *start, uint64_t *end);
