/*
 * Lets libdw read DWARF from sections that dwprof holds.
 *
 * Given the file itself, libdw would inflate all its debug sections at once, pass over those that
 * are compressed with zstd, and open and map whatever files they name. So it is shown an ELF file
 * in memory. The two large sections are filled a unit at a time: only what comes from the
 * functions here is safe to pass to libdw.
 */
#pragma once

#include <elfutils/libdw.h>

#include "symbols/dwarf/memory_elf.h"

enum debug_section {
	DEBUG_INFO,
	DEBUG_LINE,
	DEBUG_ABBREV,
	DEBUG_STR,
	DEBUG_STR_OFFSETS,
	DEBUG_LINE_STR,
	DEBUG_ADDR,
	DEBUG_RANGES,
	DEBUG_RNGLISTS,
	DEBUG_SECTION_COUNT,
};

/* All zeros is an empty one. */
struct debug_sections {
	struct section all[DEBUG_SECTION_COUNT];
	struct memory_elf block; /* which holds them */
};

/*
 * @is_split is for a .dwo file or a package. There is room for @reader_count readers, each of
 * other parts of the sections. @image must outlive the sections.
 */
MUST_CHECK struct error *debug_sections_open(struct debug_sections *sections,
					     const struct image *image, bool is_split,
					     size_t reader_count);
void debug_sections_deinit(struct debug_sections *sections);

struct unit_extent {
	uint64_t offset;
	uint64_t root; /* the offset of its first DIE */
	uint64_t end;
	bool is_read;
};

/* All zeros is one that has not begun. */
struct dwarf_file {
	Dwarf *dwarf;		/* NULL if there is nothing to read */
	struct dwarf_file *alt; /* of the file to which dwz moved what is shared, or NULL */
	struct section *info, *line;
	VECTOR(struct unit_extent) units; /* as far as they have been looked for */
	uint64_t ranges_left; /* that may yet be read: any number of DIEs can share one long list */
	bool lacked_memory;   /* so a unit or a DIE that was not found may exist */
	Elf *elf;
};

/*
 * Reads @parts of @block, which must outlive it. Readers of one @number must have the same parts.
 */
MUST_CHECK struct error *dwarf_file_begin(struct dwarf_file *reader, const struct memory_elf *block,
					  size_t number, struct section parts[DEBUG_SECTION_COUNT]);
void dwarf_file_deinit(struct dwarf_file *reader);

/* The unit that holds @offset, or NULL. It is valid until the next call on @reader. */
struct unit_extent *dwarf_file_unit_at(struct dwarf_file *reader, uint64_t offset);

/* Gives the first DIE of @unit, without its children. */
bool dwarf_file_peek(struct dwarf_file *reader, const struct unit_extent *unit, Dwarf_Die *root);

/* Gives the DIE at @offset, and reads all of its unit. */
bool dwarf_file_die(struct dwarf_file *reader, uint64_t offset, Dwarf_Die *die);

/* Moves @die along its attribute @name, and @reader with it if that leads to the other file. */
bool dwarf_file_follow(struct dwarf_file **reader, Dwarf_Die *die, unsigned name);

/* A linker moves the code that it discards to address 0, or 1, and leaves its description. */
static inline bool dwarf_file_is_discarded(uint64_t address)
{
	return address <= 1;
}

/* The value of an attribute whose form is an offset, without the checks that libdw would make. */
uint64_t dwarf_file_offset(const Dwarf_Attribute *attribute);

/* Reads the length that starts a unit or a table, and gives the size of the offsets in it. */
uint64_t dwarf_file_length(struct cursor *cursor, size_t *offset_size);
