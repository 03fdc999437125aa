/*
 * Runs the instructions of an FDE (DWARF 5, section 6.4.2). They describe a table, with a row for
 * each range of the function's addresses, and a column for the CFA and for each register.
 */
#pragma once

#include "modules/cfi_table.h"
#include "unwind/rule.h"

enum cfi_column_state {
	COLUMN_UNMENTIONED,
	COLUMN_UNDEFINED,
	COLUMN_SAME,
	COLUMN_MOVED,
};

/* It has only the registers that a rule can have. Its expressions point into the table. */
struct cfi_row {
	uint64_t end; /* where the next row begins */
	struct place cfa;
	uint8_t states[ARCH_REGISTER_COUNT];
	struct place places[ARCH_REGISTER_COUNT]; /* of those that have moved */
};

/* Sets @found unless no FDE covers @address, or that is damaged. Its CIE is then the table's. */
MUST_CHECK struct error *cfi_row_find(struct cfi_table *table, uint64_t address,
				      struct cfi_row *row, bool *found);
