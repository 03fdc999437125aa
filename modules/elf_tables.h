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

/* Bytes of the file, all of which it has. */
struct elf_place {
	uint64_t offset;
	uint64_t size;
};

struct elf_symbol_places {
	struct elf_place symbols, names, versions;
};

/* Where those two tables are, for a reader that does not want all of them; or zeros. */
struct elf_symbol_places elf_tables_locate_symtab(const struct image *image);
struct elf_symbol_places elf_tables_locate_dynsym(const struct image *image);

/* NULL if the symbol has no name. */
const char *elf_tables_name(const struct elf_symbols *table, const GElf_Sym *symbol);

/* Where .rela.dyn is. 32-bit code has .rel.dyn and .rel.plt, whose addends are in the slots. */
struct elf_relocations {
	uint64_t address;
	uint64_t size;
	uint64_t relative_size; /* of the first entries, which are merely relative */
};

struct elf_relocations elf_tables_dynamic_relocations(const struct image *image);

/* The relocations of .rela.plt, and those of .rela.dyn that are not merely relative; or NULL. */
Elf_Data *elf_tables_plt_relocations(const struct image *image);
Elf_Data *elf_tables_other_relocations(const struct image *image);

/* One entry of such a table, of either kind. */
bool elf_tables_relocation(const struct image *image, Elf_Data *table, int index,
			   GElf_Rela *relocation);

/* Fills in the pointers in @data as if the image were loaded at 0. lld leaves zeros for them. */
void elf_tables_relocate(const struct image *image, struct section *data);

bool elf_tables_has_section(const struct image *image, uint32_t type);
