#include "symbols/dwarf/memory_elf.h"

#define NAME_SIZE 24

/* Section 0 is always empty, section 1 holds the names, and the caller's follow. */
#define NAMES_SECTION 1
#define FIRST_SECTION 2
#define MAX_SECTIONS (FIRST_SECTION + MEMORY_ELF_MAX_SECTIONS)

struct header {
	Elf64_Ehdr file;
	Elf64_Shdr sections[MAX_SECTIONS];
	char names[MAX_SECTIONS][NAME_SIZE];
};

/* The byte to spare ends the last string of a damaged table. */
static size_t room_for(const struct section *section)
{
	return section->size + 1;
}

/* Pages that are never needed are never touched, and cost only address space. */
struct error *memory_elf_init(struct memory_elf *block, size_t header_count,
			      struct section *sections, size_t count)
{
	size_t offset = header_count * sizeof(struct header), size = offset;

	for (size_t i = 0; i < count; i++)
		size += room_for(&sections[i]);
	*block = (struct memory_elf){ calloc(size, 1), size };
	TRY_ALLOC(block->bytes);
	for (size_t i = 0; i < count; i++) {
		section_move(&sections[i], block->bytes + offset);
		offset += room_for(&sections[i]);
	}
	return NULL;
}

void memory_elf_deinit(struct memory_elf *block)
{
	free(block->bytes);
	*block = (struct memory_elf){ 0 };
}

static void describe_section(struct header *header, size_t number, const char *name,
			     const struct section *section)
{
	snprintf(header->names[number], NAME_SIZE, "%s", name);
	header->sections[number] = (Elf64_Shdr){
		.sh_name = number * NAME_SIZE,
		.sh_type = number == NAMES_SECTION ? SHT_STRTAB : SHT_PROGBITS,
		.sh_addr = section->address,
		.sh_offset = section->bytes - (uint8_t *)header,
		.sh_size = section->size,
	};
}

/* Each unit has its own size of an address, so one class and one machine do for all. */
static void describe_file(struct header *header, size_t section_count)
{
	header->file = (Elf64_Ehdr){
		.e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB,
			     EV_CURRENT },
		.e_type = ET_DYN,
		.e_machine = EM_X86_64,
		.e_version = EV_CURRENT,
		.e_ehsize = sizeof(Elf64_Ehdr),
		.e_shoff = offsetof(struct header, sections),
		.e_shentsize = sizeof(Elf64_Shdr),
		.e_shnum = section_count,
		.e_shstrndx = NAMES_SECTION,
	};
}

Elf *memory_elf_begin(const struct memory_elf *block, size_t number, const char *const *names,
		      const struct section *sections, size_t count)
{
	struct header *header = (struct header *)block->bytes + number;
	size_t section_count = FIRST_SECTION;

	describe_section(header, NAMES_SECTION, ".shstrtab",
			 &(struct section){ (uint8_t *)header->names, sizeof(header->names) });
	for (size_t i = 0; i < count; i++) {
		if (sections[i].size)
			describe_section(header, section_count++, names[i], &sections[i]);
	}
	describe_file(header, section_count);
	elf_version(EV_CURRENT);
	return elf_memory((char *)header, block->size - number * sizeof(*header));
}
