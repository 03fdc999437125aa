/* One .eh_frame or .debug_frame, opened to find the FDE of an address. */
#pragma once

#include "modules/frame_table.h"

/* The call frame information that came with a piece of generated code. */
struct eh_frame {
	const uint8_t *bytes;
	size_t size;
	uint64_t address; /* what its relative addresses count from */
};

/* All zeros is one that has no table. */
struct cfi_table {
	bool is_sought; /* for the owner, which opens it at most once */
	struct section contents;
	struct frame_table entries;
	struct section index;	    /* if it is empty... */
	struct intervals functions; /* ...this has the offset of each FDE */
};

/* Leaves @table without a table if @image has none. */
MUST_CHECK struct error *cfi_table_open_debug_frame(struct cfi_table *table,
						    const struct image *image);

/* The same for the table of some generated code. */
MUST_CHECK struct error *cfi_table_open_generated(struct cfi_table *table,
						  const struct eh_frame *eh_frame, enum arch arch);

/* Gives the .eh_frame of @image, which owns it. A large one is read as its entries are needed. */
MUST_CHECK struct error *cfi_table_of(struct image *image, struct cfi_table **table);

/* Gives the FDE that covers @address, and leaves its CIE in the table's @entries. */
bool cfi_table_find(struct cfi_table *table, uint64_t address, struct fde *fde);

void cfi_table_deinit(struct cfi_table *table);
