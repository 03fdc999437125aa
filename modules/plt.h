/*
 * Tells which function a stub in a procedure linkage table leads to, on x86 and arm64.
 *
 * Each linker lays the table out in its own way, so the stub is decoded: it jumps through a slot
 * of the GOT, and the relocation of that slot names the function.
 */
#pragma once

#include "modules/elf_tables.h"

/* All zeros is one that has not been read yet. */
struct plt {
	bool is_read;
	Elf_Data *lazy_relocations;
	VECTOR(GElf_Rela) relocations; /* sorted by their slots; the owner frees them */
};

struct plt_stub {
	uint64_t start;
	uint64_t end;	   /* 0 if there is no stub */
	uint32_t symbol;   /* an index in .dynsym, or 0... */
	uint64_t resolver; /* ...for a function of this image that an IFUNC resolver chooses */
};

MUST_CHECK struct error *plt_find(struct plt *plt, const struct image *image, uint64_t address,
				  struct plt_stub *stub);
