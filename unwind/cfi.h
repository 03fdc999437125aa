/* Compiles an image's DWARF call frame information to rules, one address at a time, with libdw. */
#pragma once

#include "unwind/abi.h"
#include "unwind/cfi_table.h"
#include "unwind/expression_pool.h"
#include "unwind/rule.h"

/* Where a .debug_frame may be, in the order in which they are tried. */
enum cfi_holder {
	CFI_IN_IMAGE,
	CFI_IN_DEBUGDATA,
	CFI_IN_DEBUG_FILE,
	CFI_HOLDER_COUNT,
};

/* All zeros is one that has opened nothing yet. */
struct cfi {
	bool has_tried_eh_frame;
	unsigned holders_tried;
	struct cfi_table eh_frame;
	struct cfi_table debug_frames[CFI_HOLDER_COUNT];
	struct expression_pool expressions; /* of its rules */
};

/* Sets @found, and if it is true, @rule. Every call on one @cfi must give the same @image. */
MUST_CHECK struct error *cfi_compile(struct cfi *cfi, struct image *image, const struct abi *abi,
				     uint64_t address, struct rule *rule, bool *found);

/* The same for anonymous code, whose source may have a table for it. */
MUST_CHECK struct error *cfi_compile_generated(struct cfi *cfi, struct code_source *source,
					       const struct abi *abi, uint64_t address,
					       struct rule *rule, bool *found);

/*
 * Whether the row of .eh_frame after that of @address has a frame. A function begins without one,
 * so both rows are then of one function, whose CFI does follow its code.
 */
bool cfi_leads_to_frame(const struct cfi *cfi, const struct abi *abi, uint64_t address);
void cfi_deinit(struct cfi *cfi);
