/*
 * Given the image itself, libdw would read and inflate every debug section, which can be gigabytes,
 * and before 0.189 it cannot inflate zstd. So it gets an ELF file in memory with the one section.
 */
#include "unwind/debug_frame.h"

#include "modules/ranges.h"

#define SECTION_NAME ".debug_frame"

#define MAX_PARTS 2
#define NAME_SIZE 16

struct part {
	const char *name;
	struct eh_frame contents;
};

struct small_file {
	Elf64_Ehdr header;
	Elf64_Shdr sections[2 + MAX_PARTS];
	char names[1 + MAX_PARTS][NAME_SIZE];
	uint8_t contents[];
};

static struct part part_of(const char *name, const struct section *section)
{
	return (struct part){ name, { section->bytes, section->size, section->address } };
}

/* Gives @frame an ELF file of @count sections. */
static struct error *wrap(struct debug_frame *frame, const struct part *parts, unsigned count,
			  uint16_t machine)
{
	size_t size = sizeof(struct small_file), offset = size;
	struct small_file *file;

	for (unsigned i = 0; i < count; i++)
		size += parts[i].contents.size;
	file = frame->file = malloc(size);
	TRY_ALLOC(file);
	*file = (struct small_file){
		.header = { .e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64,
					 ELFDATA2LSB, EV_CURRENT },
			    .e_type = ET_DYN,
			    .e_machine = machine,
			    .e_version = EV_CURRENT,
			    .e_shoff = offsetof(struct small_file, sections),
			    .e_ehsize = sizeof(file->header),
			    .e_shentsize = sizeof(file->sections[0]),
			    .e_shnum = 2 + count,
			    .e_shstrndx = 1 },
		.sections[1] = { .sh_type = SHT_STRTAB,
				 .sh_offset = offsetof(struct small_file, names),
				 .sh_size = sizeof(file->names) },
	};
	for (unsigned i = 0; i < count; i++) {
		const struct eh_frame *contents = &parts[i].contents;

		file->sections[2 + i] = (Elf64_Shdr){ .sh_name = (1 + i) * NAME_SIZE,
						      .sh_type = SHT_PROGBITS,
						      .sh_offset = offset,
						      .sh_addr = contents->address,
						      .sh_size = contents->size };
		snprintf(file->names[1 + i], NAME_SIZE, "%s", parts[i].name);
		memcpy((uint8_t *)file + offset, contents->bytes, contents->size);
		offset += contents->size;
	}
	elf_version(EV_CURRENT);
	frame->elf = elf_memory(frame->file, size);
	return NULL;
}

struct error *debug_frame_open(struct debug_frame *frame, const struct image *image)
{
	CLEANUP(section_deinit) struct section section = { 0 };
	GElf_Ehdr header;
	struct part part;

	TRY(section_read(image, SECTION_NAME, &section));
	if (!section.size || !gelf_getehdr(image->elf, &header))
		return NULL;
	part = part_of(SECTION_NAME, &section);
	TRY(wrap(frame, &part, 1, header.e_machine));
	if (frame->elf)
		frame->dwarf = dwarf_begin_elf(frame->elf, DWARF_C_READ, NULL);
	frame->table = dwarf_getcfi(frame->dwarf);
	return NULL;
}

struct error *debug_frame_open_generated(struct debug_frame *frame, const struct eh_frame *eh_frame,
					 enum arch arch)
{
	TRY(wrap(frame, &(struct part){ ".eh_frame", *eh_frame }, 1,
		 arch == ARCH_ARM64 ? EM_AARCH64 : EM_X86_64));
	frame->table = frame->elf ? dwarf_getcfi_elf(frame->elf) : NULL;
	return NULL;
}

/*
 * libdw sees the index only if it comes first, and gold puts it last. Where no section header leads
 * to the table it reads the whole file, after which libelf leaks what it had read before.
 */
struct error *debug_frame_open_eh(struct debug_frame *frame, const struct image *image)
{
	size_t table_number = elf_ndxscn(image_section(image, ".eh_frame"));
	CLEANUP(section_deinit) struct section index = { 0 };
	CLEANUP(section_deinit) struct section table = { 0 };
	GElf_Ehdr header;
	GElf_Phdr segment;

	if (!gelf_getehdr(image->elf, &header) || header.e_ident[EI_CLASS] != ELFCLASS64)
		return NULL;
	if (!table_number && image_program_header(image, PT_GNU_EH_FRAME, &segment)) {
		TRY(section_read_at(image, segment.p_vaddr, segment.p_filesz, &index));
		TRY(ranges_read_eh_frame(image, &table));
	} else if (table_number &&
		   elf_ndxscn(image_section(image, ".eh_frame_hdr")) > table_number) {
		TRY(section_read(image, ".eh_frame_hdr", &index));
		TRY(section_read(image, ".eh_frame", &table));
	}
	if (index.size && table.size) {
		const struct part parts[] = { part_of(".eh_frame_hdr", &index),
					      part_of(".eh_frame", &table) };

		TRY(wrap(frame, parts, ARRAY_SIZE(parts), header.e_machine));
	}
	if (frame->elf || table_number)
		frame->table = dwarf_getcfi_elf(frame->elf ? frame->elf : image->elf);
	return NULL;
}

void debug_frame_deinit(struct debug_frame *frame)
{
	if (!frame->dwarf)
		dwarf_cfi_end(frame->table);
	dwarf_end(frame->dwarf);
	elf_end(frame->elf);
	free(frame->file);
}
