/*
 * One unit's table of lines.
 *
 * libdw reads the table's files, but not its rows: it sorts them into one list, in which those of a
 * large function that the linker discarded, counted from address 0, fall among those of live code.
 */
#pragma once

#include "modules/intervals.h"
#include "symbols/dwarf/dwarf_file.h"

struct line_row {
	uint64_t address;
	uint32_t file;
	uint32_t line;
};

/* All zeros is an empty one. */
struct lines {
	Dwarf_Files *files; /* or NULL */
	VECTOR(struct line_row) rows;
	VECTOR(size_t) sequence_ends; /* in rows; the rows of one sequence are in order */
	struct intervals sequences;
};

/* Reads as much of the unit's table as is sound. Files are optional: libdw would keep them. */
MUST_CHECK struct error *lines_read(struct lines *lines, struct dwarf_file *reader, Dwarf_Die *root,
				    bool with_files);
void lines_deinit(struct lines *lines);

const struct line_row *lines_first_row(const struct lines *lines, const struct interval *sequence);

/*
 * Folded functions each have a sequence at one address. This gives that of the one that is declared
 * in @file on @line: the one with the row that comes soonest after, or NULL. That need not be the
 * row at @start, which clang 19 gives to an inlined function if there is no prologue.
 */
const struct interval *lines_find_sequence(const struct lines *lines, uint64_t start,
					   const char *file, uint64_t line);

/* These give NULL if there is none. @sequence may be NULL. */
const struct line_row *lines_find(const struct lines *lines, const struct interval *sequence,
				  uint64_t address);
const char *lines_file(const struct lines *lines, uint64_t number);
