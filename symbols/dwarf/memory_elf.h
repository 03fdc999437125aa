/*
 * Makes an ELF file in memory of sections that dwprof has read, for libdw to read in its turn.
 *
 * libelf wants a file in one piece, so the sections move into one block. In front of them is room
 * for any number of headers. Each header starts a file of its own, which ends with the block.
 */
#pragma once

#include "modules/section.h"

#define MEMORY_ELF_MAX_SECTIONS 10

/* All zeros is an empty one. */
struct memory_elf {
	uint8_t *bytes;
	size_t size;
};

/* Moves @sections into the block, which must outlive them. What is unread of them stays so. */
MUST_CHECK struct error *memory_elf_init(struct memory_elf *block, size_t header_count,
					 struct section *sections, size_t count);
void memory_elf_deinit(struct memory_elf *block);

/*
 * Writes the header of the given number, and opens its file; or gives NULL, without memory. Each
 * of @sections is empty, or any part of the block's sections.
 */
Elf *memory_elf_begin(const struct memory_elf *block, size_t number, const char *const *names,
		      const struct section *sections, size_t count);
