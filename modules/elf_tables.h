/* Finds an image's symbols and relocations: by its sections, or else as the dynamic linker does. */
#pragma once

#include "modules/section.h"

/* Its data belongs to the image. */
struct elf_symbols {
	Elf_Data *symbols; /* NULL if there is no such table */
	Elf_Data *names;
	Elf_Data *versions; /* or NULL */
};

/* The dynamic section, or NULL; and the value of its first entry with @tag, or 0. */
Elf_Data *elf_tables_dynamic(const struct image *image);
uint64_t elf_tables_tag(Elf_Data *dynamic, int64_t tag);

/* .symtab and .dynsym. */
struct elf_symbols elf_tables_symtab(const struct image *image);
struct elf_symbols elf_tables_dynsym(const struct image *image);

/* NULL if the symbol has no name. */
const char *elf_tables_name(const struct elf_symbols *table, const GElf_Sym *symbol);

/* The relocations of .rela.plt, and those of .rela.dyn that are not merely relative; or NULL. */
Elf_Data *elf_tables_plt_relocations(const struct image *image);
Elf_Data *elf_tables_other_relocations(const struct image *image);

/* Fills in the pointers in @data as if the image were loaded at 0. lld leaves zeros for them. */
void elf_tables_relocate(const struct image *image, struct section *data);

bool elf_tables_has_section(const struct image *image, uint32_t type);
