#include "unwind/analysis/imports.h"

#include "modules/elf_tables.h"

#define RELOCATIONS_PER_READ 256

static size_t relocation_size(const struct image *image)
{
	return arch_is_32_bit(image->arch) ? sizeof(Elf32_Rel) : sizeof(Elf64_Rela);
}

static bool add_relocations(struct imports *imports, const struct image *image, uint64_t address,
			    uint64_t size)
{
	const bool is_32_bit = arch_is_32_bit(image->arch);
	union {
		Elf32_Rel rel[RELOCATIONS_PER_READ];
		Elf64_Rela rela[RELOCATIONS_PER_READ];
	} batch;
	const size_t most = is_32_bit ? sizeof(batch.rel) : sizeof(batch.rela);
	size_t got;

	for (; (got = image_read(image, address, &batch, MIN(size, most))); size -= got) {
		for (size_t i = 0; i < got / relocation_size(image); i++) {
			uint64_t slot = is_32_bit ? batch.rel[i].r_offset : batch.rela[i].r_offset;
			uint64_t symbol = is_32_bit ? ELF32_R_SYM(batch.rel[i].r_info)
						    : ELF64_R_SYM(batch.rela[i].r_info);

			if (symbol && !map_set_number(&imports->symbols, slot, symbol))
				return false;
		}
		address += got;
	}
	return true;
}

static bool read_imports(struct imports *imports, const struct image *image)
{
	const struct elf_relocations table = elf_tables_dynamic_relocations(image);
	Elf_Data *dynamic = elf_tables_dynamic(image);

	imports->is_read = true;
	imports->relative_table = table.address;
	imports->relative_count =
		arch_is_32_bit(image->arch) ? 0 : table.relative_size / sizeof(Elf64_Rela);
	imports->got = elf_tables_tag(dynamic, DT_PLTGOT);
	imports->symbol_table = elf_tables_tag(dynamic, DT_SYMTAB);
	imports->string_table = elf_tables_tag(dynamic, DT_STRTAB);
	return add_relocations(imports, image, elf_tables_tag(dynamic, DT_JMPREL),
			       elf_tables_tag(dynamic, DT_PLTRELSZ)) &&
	       add_relocations(imports, image, table.address + table.relative_size,
			       table.size - table.relative_size);
}

static bool read_symbol(const struct image *image, uint64_t table, uint64_t index,
			Elf64_Sym *symbol)
{
	Elf32_Sym small;

	if (!arch_is_32_bit(image->arch))
		return image_read(image, table + index * sizeof(*symbol), symbol,
				  sizeof(*symbol)) == sizeof(*symbol);
	if (image_read(image, table + index * sizeof(small), &small, sizeof(small)) < sizeof(small))
		return false;
	*symbol = (Elf64_Sym){ small.st_name, small.st_info, small.st_other, small.st_shndx,
			       small.st_value };
	return true;
}

bool imports_find(struct imports *imports, const struct image *image, uint64_t slot,
		  struct import *import, bool *found)
{
	Elf64_Sym symbol;
	uint64_t index;

	if (!imports->is_read && !read_imports(imports, image))
		return false;
	index = map_get_number(&imports->symbols, slot);
	*found = index && read_symbol(image, imports->symbol_table, index, &symbol);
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

bool imports_find_got(struct imports *imports, const struct image *image, uint64_t *got)
{
	bool has_memory = imports->is_read || read_imports(imports, image);

	*got = imports->got;
	return has_memory;
}
