/* Hands libdw one table of CFI, in the form in which it reads it fastest. */
#pragma once

#include <elfutils/libdw.h>

#include "unwind/code.h"

/* All zeros is one that has no table. */
struct debug_frame {
	Dwarf_CFI *table;
	Dwarf *dwarf;
	Elf *elf;
	void *file;
};

/* Leaves @frame without a table if @image has none. */
MUST_CHECK struct error *debug_frame_open(struct debug_frame *frame, const struct image *image);

/* The same for .eh_frame. @image must outlive @frame. */
MUST_CHECK struct error *debug_frame_open_eh(struct debug_frame *frame, const struct image *image);

/* The same for the table of some generated code. */
MUST_CHECK struct error *debug_frame_open_generated(struct debug_frame *frame,
						    const struct eh_frame *eh_frame,
						    enum arch arch);
void debug_frame_deinit(struct debug_frame *frame);
