#include "unwind/analysis/imports.h"

#define MAX_DYNAMIC_ENTRIES 512
#define RELOCATIONS_PER_READ 256

/* The values of the dynamic section's standard tags. */
struct dynamic {
	uint64_t values[DT_NUM];
	uint64_t relative_count; /* so many relocations come first, and name no symbol */
};

static struct dynamic read_dynamic(const struct image *image)
{
	Elf64_Dyn entries[MAX_DYNAMIC_ENTRIES];
	struct dynamic dynamic = { 0 };
	GElf_Phdr header;
	size_t size;

	if (!image_program_header(image, PT_DYNAMIC, &header))
		return dynamic;
	size = image_read(image, header.p_vaddr, entries, sizeof(entries));
	for (size_t i = 0; i < size / sizeof(entries[0]) && entries[i].d_tag != DT_NULL; i++) {
		if ((uint64_t)entries[i].d_tag < DT_NUM)
			dynamic.values[entries[i].d_tag] = entries[i].d_un.d_val;
		else if (entries[i].d_tag == DT_RELACOUNT)
			dynamic.relative_count = entries[i].d_un.d_val;
	}
	return dynamic;
}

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
	const struct dynamic dynamic = read_dynamic(image);
	const uint64_t *values = dynamic.values;
	uint64_t skipped = MIN(dynamic.relative_count * sizeof(Elf64_Rela), values[DT_RELASZ]);

	imports->is_read = true;
	imports->relative_table = values[DT_RELA];
	imports->relative_count = skipped / sizeof(Elf64_Rela);
	imports->symbol_table = values[DT_SYMTAB];
	imports->string_table = values[DT_STRTAB];
	return add_relocations(imports, image, values[DT_JMPREL], values[DT_PLTRELSZ]) &&
	       add_relocations(imports, image, values[DT_RELA] + skipped,
			       values[DT_RELASZ] - skipped);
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
