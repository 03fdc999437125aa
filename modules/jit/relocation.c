#include "modules/jit/relocation.h"

#include "modules/elf_tables.h"

/* The kinds that compilers use in CFI and DWARF, from each architecture's ELF ABI. */
static const struct relocation_kind {
	enum arch arch;
	uint32_t type;
	uint8_t size;
	bool is_relative;
} kinds[] = {
	{ ARCH_X86_64, R_X86_64_64, 8 },	   { ARCH_X86_64, R_X86_64_32, 4 },
	{ ARCH_X86_64, R_X86_64_32S, 4 },	   { ARCH_X86_64, R_X86_64_PC64, 8, true },
	{ ARCH_X86_64, R_X86_64_PC32, 4, true },   { ARCH_ARM64, R_AARCH64_ABS64, 8 },
	{ ARCH_ARM64, R_AARCH64_ABS32, 4 },	   { ARCH_ARM64, R_AARCH64_PREL64, 8, true },
	{ ARCH_ARM64, R_AARCH64_PREL32, 4, true }, { ARCH_X86, R_386_32, 4 },
	{ ARCH_X86, R_386_PC32, 4, true },	   { ARCH_ARM, R_ARM_ABS32, 4 },
	{ ARCH_ARM, R_ARM_REL32, 4, true },
};

struct relocator {
	const struct image *image;
	Elf_Data *symbols;
	uint8_t *copy;
	uint64_t bytes_left; /* of tables: many headers could point to the same one */
};

static const struct relocation_kind *find_kind(enum arch arch, uint32_t type)
{
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		if (kinds[i].arch == arch && kinds[i].type == type)
			return &kinds[i];
	}
	return NULL;
}

uint64_t relocation_symbol_address(const GElf_Sym *symbol, const GElf_Shdr *section)
{
	bool is_offset = symbol->st_value < section->sh_addr && (section->sh_flags & SHF_ALLOC);

	return symbol->st_value + (is_offset ? section->sh_addr : 0);
}

/* A relocation without an addend has it in its place. */
static void relocate(const struct relocator *self, const GElf_Shdr *target,
		     const GElf_Rela *relocation, bool has_addend)
{
	const struct relocation_kind *kind =
		find_kind(self->image->arch, GELF_R_TYPE(relocation->r_info));
	struct cursor place = cursor_over(self->image->memory + target->sh_offset, target->sh_size);
	GElf_Shdr section = { 0 };
	GElf_Sym symbol;
	uint64_t value;

	if (!kind || !gelf_getsym(self->symbols, (int)GELF_R_SYM(relocation->r_info), &symbol))
		return;
	gelf_getshdr(elf_getscn(self->image->elf, symbol.st_shndx), &section);
	cursor_seek(&place, relocation->r_offset);
	value = cursor_uint(&place, kind->size);
	if (has_addend)
		value = relocation->r_addend;
	value += relocation_symbol_address(&symbol, &section);
	if (kind->is_relative)
		value -= target->sh_addr + relocation->r_offset;
	if (!place.failed)
		memcpy(self->copy + target->sh_offset + relocation->r_offset, &value, kind->size);
}

static void apply_table(struct relocator *self, Elf_Scn *table)
{
	const struct image *image = self->image;
	GElf_Shdr header, target;
	GElf_Rela relocation;
	Elf_Data *data;
	GElf_Rel plain;

	if (!gelf_getshdr(table, &header) ||
	    (header.sh_type != SHT_RELA && header.sh_type != SHT_REL) ||
	    !gelf_getshdr(elf_getscn(image->elf, header.sh_info), &target) ||
	    (target.sh_flags & (SHF_EXECINSTR | SHF_COMPRESSED)) || target.sh_type == SHT_NOBITS ||
	    target.sh_offset > image->file_size ||
	    target.sh_size > image->file_size - target.sh_offset ||
	    header.sh_size > self->bytes_left)
		return;
	self->bytes_left -= header.sh_size;
	data = elf_getdata(table, NULL);
	for (int i = 0; gelf_getrela(data, i, &relocation); i++)
		relocate(self, &target, &relocation, true);
	for (int i = 0; gelf_getrel(data, i, &plain); i++)
		relocate(self, &target, &(GElf_Rela){ plain.r_offset, plain.r_info }, false);
}

/* The changes go to a copy, since they could fall on headers that libelf has checked already. */
struct error *relocation_apply(struct image **image)
{
	OWNED(image_release) struct image *original = NULL;
	struct relocator self = { *image, .bytes_left = (*image)->file_size };
	GElf_Ehdr header;

	if (!gelf_getehdr(self.image->elf, &header) || header.e_type != ET_REL ||
	    (!elf_tables_has_section(*image, SHT_RELA) && !elf_tables_has_section(*image, SHT_REL)))
		return NULL;
	self.symbols = elf_tables_symtab(*image).symbols;
	TRY_ALLOC(self.copy = malloc(self.image->file_size));
	memcpy(self.copy, self.image->memory, self.image->file_size);
	for (Elf_Scn *table = NULL; (table = elf_nextscn(self.image->elf, table));)
		apply_table(&self, table);
	original = TAKE(*image);
	return image_from_memory(self.copy, original->file_size, original->path, image);
}
