/*
 * What recognise() asks of an ELF file. Every file that a target maps comes by, on any thread, so
 * these use only the handle that they are given, and say no quickly.
 */
#pragma once

#include "modules/image.h"

/* Returns false if the file has none of that @name. */
bool recognition_find_section(Elf *elf, const char *name, GElf_Shdr *header);

/* The symbols that one table defines, one by one. */
struct symbol_scan {
	Elf *elf;
	Elf_Data *symbols;
	size_t names_index;
	int index;
	GElf_Sym symbol;
	const char *name; /* it belongs to the handle */
};

/* @table is SHT_DYNSYM or SHT_SYMTAB. It is read only if @mark is NULL, or it may define that. */
bool recognition_start_symbols(struct symbol_scan *scan, Elf *elf, uint32_t table,
			       const char *mark);
bool recognition_next_symbol(struct symbol_scan *scan);

/* Sets @found[i] to the symbol that defines @names[i], and leaves the others alone. */
void recognition_find_symbols(Elf *elf, uint32_t table, const char *mark, const char *const *names,
			      size_t count, GElf_Sym *found);

/* The relocations that the dynamic linker applies, one by one. It starts with only @elf set. */
struct relocation_scan {
	Elf *elf;
	Elf_Scn *table;
	Elf_Data *entries;
	int index;
	GElf_Rela relocation;
};

bool recognition_next_relocation(struct relocation_scan *scan);

/*
 * The slot in which a library has the address of its variable @name, or 0. A program that uses the
 * variable gets a copy of it, which then takes its place.
 */
uint64_t recognition_find_pointer(Elf *elf, const char *name);

/* The largest segment of code, or NULL. */
const struct image_segment *recognition_find_code(const struct image *image);

/*
 * gcc moves a function's unlikely code away on x86-64, and only a symbol table names that part. For
 * the function of @size bytes at @start, sets *@address to one in that part, if it has one.
 */
MUST_CHECK struct error *recognition_find_cold_part(const struct image *image, uint64_t start,
						    uint64_t size, uint64_t *address);
