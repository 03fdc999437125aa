/* Hands libdw one table of CFI, in the form in which it reads it fastest. */
#pragma once

#include <elfutils/libdw.h>

#include "modules/section.h"
#include "unwind/code.h"

/* All zeros is one that has no table. */
struct debug_frame {
	Dwarf_CFI *table;
	Dwarf *dwarf;
	Elf *elf;
	void *file;
	struct section contents;
	struct section index; /* or empty */
};

/* Leaves @frame without a table if @image has none, or one that would do harm. */
MUST_CHECK struct error *debug_frame_open(struct debug_frame *frame, const struct image *image);

/* The same for .eh_frame. */
MUST_CHECK struct error *debug_frame_open_eh(struct debug_frame *frame, const struct image *image);

/* The same for the table of some generated code. */
MUST_CHECK struct error *debug_frame_open_generated(struct debug_frame *frame,
						    const struct eh_frame *eh_frame,
						    enum arch arch);

/* The row for @address, which the caller frees; or NULL. */
Dwarf_Frame *debug_frame_find(const struct debug_frame *frame, uint64_t address);

void debug_frame_deinit(struct debug_frame *frame);
