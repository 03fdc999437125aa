/*
 * Reads the entries of .eh_frame and .debug_frame, and .eh_frame_hdr, which is a sorted index of
 * the first. An FDE describes one function, and refers to a CIE for what many functions share. The
 * formats are in DWARF 5, section 6.4, and in the LSB's chapter "Exception Frames".
 */
#pragma once

#include <elfutils/libdw.h>

#include "modules/intervals.h"
#include "modules/section.h"

/* Set the first three members, and leave the rest zeros. */
struct frame_table {
	struct section *section; /* it may still be unread */
	bool is_32_bit;
	bool is_eh_frame;

	/* The CIE that was read last, which the next FDE most likely shares. */
	bool has_cie;
	uint64_t cie_offset;
	Dwarf_CIE cie;
	uint8_t encoding; /* of the addresses in its FDEs */
};

struct fde {
	uint64_t start; /* 0 if it is not known, or the linker has discarded the function */
	uint64_t size;
	struct cursor instructions; /* failed if the FDE or its CIE is damaged */
};

enum frame_entry {
	FRAME_TABLE_END,
	FRAME_TABLE_FDE, /* unless it is damaged, the table's @cie is now its CIE */
	FRAME_TABLE_OTHER,
};

/* Reads the entry at *@offset, and moves that to the next one. */
enum frame_entry frame_table_read(struct frame_table *table, uint64_t *offset, struct fde *fde);

/* Adds each function with the offset of its FDE, and sorts them. */
MUST_CHECK struct error *frame_table_list(struct frame_table table, struct intervals *functions);

/* Reads a number in the format that a DW_EH_PE encoding gives, without adding its base. */
uint64_t frame_table_number(const struct frame_table *table, struct cursor *cursor,
			    uint8_t encoding);

/* Reads an address as the latest FDE has them, with a cursor within the table; or gives 0. */
uint64_t frame_table_address(const struct frame_table *table, struct cursor *cursor);

/* As section_open(), for .eh_frame. Without section headers, it ends where its segment does. */
MUST_CHECK struct error *frame_table_open_eh_frame(const struct image *image,
						   struct section *section);

/* The number of entries in @index; or 0 unless it has the one form that linkers write. */
uint32_t frame_index_count(const struct section *index);

/* The addresses of the .eh_frame that @index is for, and of one entry's function. */
uint64_t frame_index_table(const struct section *index);
uint64_t frame_index_function(const struct section *index, uint64_t number);

/* How many entries have a function that starts at or before @address. */
uint32_t frame_index_rank(const struct section *index, uint64_t address);

/* Reads an entry's FDE from @table. Fails if it is damaged. */
bool frame_index_read(const struct section *index, uint64_t number, struct frame_table *table,
		      struct fde *fde);
