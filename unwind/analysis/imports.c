#include "unwind/analysis/imports.h"

#include "modules/elf_tables.h"

#define RELOCATIONS_PER_READ 256

static bool add_relocations(struct imports *imports, const struct image *image, uint64_t address,
			    uint64_t size)
{
	Elf64_Rela batch[RELOCATIONS_PER_READ];
	size_t got;

	for (; (got = image_read(image, address, batch, MIN(size, sizeof(batch)))); size -= got) {
		for (size_t i = 0; i < got / sizeof(batch[0]); i++) {
			uint64_t symbol = ELF64_R_SYM(batch[i].r_info);

			if (symbol && !map_set_number(&imports->symbols, batch[i].r_offset, symbol))
				return false;
		}
		address += got;
	}
	return true;
}

static bool read_imports(struct imports *imports, const struct image *image)
{
	Elf_Data *dynamic = elf_tables_dynamic(image);
	uint64_t size = elf_tables_tag(dynamic, DT_RELASZ);
	/* The relative relocations come first, and name no symbol. */
	uint64_t skipped = MIN(elf_tables_tag(dynamic, DT_RELACOUNT) * sizeof(Elf64_Rela), size);

	imports->is_read = true;
	imports->relative_table = elf_tables_tag(dynamic, DT_RELA);
	imports->relative_count = skipped / sizeof(Elf64_Rela);
	imports->symbol_table = elf_tables_tag(dynamic, DT_SYMTAB);
	imports->string_table = elf_tables_tag(dynamic, DT_STRTAB);
	return add_relocations(imports, image, elf_tables_tag(dynamic, DT_JMPREL),
			       elf_tables_tag(dynamic, DT_PLTRELSZ)) &&
	       add_relocations(imports, image, imports->relative_table + skipped, size - skipped);
}

bool imports_find(struct imports *imports, const struct image *image, uint64_t slot,
		  struct import *import, bool *found)
{
	Elf64_Sym symbol;
	uint64_t index;

	if (!imports->is_read && !read_imports(imports, image))
		return false;
	index = map_get_number(&imports->symbols, slot);
	*found = index && image_read(image, imports->symbol_table + index * sizeof(symbol), &symbol,
				     sizeof(symbol)) == sizeof(symbol);
	if (!*found)
		return true;
	*import = (struct import){ 0 };
	image_read(image, imports->string_table + symbol.st_name, import->name,
		   sizeof(import->name) - 1);
	if (symbol.st_shndx != SHN_UNDEF && ELF64_ST_TYPE(symbol.st_info) == STT_FUNC)
		import->definition = symbol.st_value;
	return true;
}

bool imports_find_pointer(struct imports *imports, const struct image *image, uint64_t slot,
			  uint64_t *pointer)
{
	*pointer = 0;
	if (!imports->is_read && !read_imports(imports, image))
		return false;
	for (uint64_t low = 0, high = imports->relative_count; low < high;) {
		uint64_t middle = low + (high - low) / 2;
		Elf64_Rela relocation = { 0 };

		image_read(image, imports->relative_table + middle * sizeof(relocation),
			   &relocation, sizeof(relocation));
		if (relocation.r_offset == slot)
			*pointer = relocation.r_addend;
		if (relocation.r_offset < slot)
			low = middle + 1;
		else
			high = middle;
	}
	return true;
}
