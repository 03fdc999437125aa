/* One .eh_frame or .debug_frame, opened for libdw. */
#pragma once

#include "modules/frame_table.h"
#include "modules/memory_elf.h"

/* The call frame information that came with a piece of generated code. */
struct eh_frame {
	const uint8_t *bytes;
	size_t size;
	uint64_t address; /* what its relative addresses count from */
};

/* In a linker's order: libdw 0.188 misses an index that follows its table. */
enum cfi_section {
	CFI_INDEX, /* may be empty */
	CFI_TABLE,
	CFI_SECTION_COUNT,
};

/* All zeros is one that has no table. */
struct cfi_table {
	bool is_sought; /* for the owner, which opens it at most once */
	Dwarf_CFI *libdw;
	Dwarf *dwarf;
	Elf *elf;
	struct memory_elf block;
	struct section sections[CFI_SECTION_COUNT];
	struct frame_table entries;
	bool *is_allowed; /* for each entry of the index: whether the guard has passed it */
};

/* Leaves @table without a table if @image has none, or one that would do harm. */
MUST_CHECK struct error *cfi_table_open_debug_frame(struct cfi_table *table,
						    const struct image *image);

/* The same for the table of some generated code. */
MUST_CHECK struct error *cfi_table_open_generated(struct cfi_table *table,
						  const struct eh_frame *eh_frame, enum arch arch);

/* Gives the .eh_frame of @image, which owns it. A large one is read as its entries are needed. */
MUST_CHECK struct error *cfi_table_of(struct image *image, struct cfi_table **table);

/* The row for @address, which the caller frees; or NULL. */
Dwarf_Frame *cfi_table_find(struct cfi_table *table, uint64_t address);

void cfi_table_deinit(struct cfi_table *table);
