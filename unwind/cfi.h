/* Compiles an image's DWARF call frame information to rules, one address at a time, with libdw. */
#pragma once

#include "unwind/abi.h"
#include "unwind/rule.h"

/* All zeros is one that has opened nothing yet. */
struct cfi {
	bool has_tried_eh_frame;
	bool has_tried_debug_frame;
	Dwarf_CFI *eh_frame;
	Dwarf *debug_frame; /* from the image or its debug file */
};

/* Sets @found, and if it is true, @rule. Every call on one @cfi must give the same @image. */
MUST_CHECK struct error *cfi_compile(struct cfi *cfi, struct image *image, const struct abi *abi,
				     uint64_t address, struct rule *rule, bool *found);
void cfi_deinit(struct cfi *cfi);
