/*
 * Given the image itself, libdw would read and inflate every debug section, which can be gigabytes,
 * and before 0.189 it cannot inflate zstd. So it gets an ELF file in memory with the one section.
 */
#include "unwind/debug_frame.h"

#include "modules/section.h"

#define SECTION_NAME ".debug_frame"

struct small_file {
	Elf64_Ehdr header;
	Elf64_Shdr sections[3];
	char names[16];
	uint8_t contents[];
};

static struct small_file *wrap(const char *name, const struct eh_frame *section, uint16_t machine)
{
	struct small_file *file = malloc(sizeof(*file) + section->size);

	if (!file)
		return NULL;
	*file = (struct small_file){
		.header = { .e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64,
					 ELFDATA2LSB, EV_CURRENT },
			    .e_type = ET_DYN,
			    .e_machine = machine,
			    .e_version = EV_CURRENT,
			    .e_shoff = offsetof(struct small_file, sections),
			    .e_ehsize = sizeof(file->header),
			    .e_shentsize = sizeof(file->sections[0]),
			    .e_shnum = ARRAY_SIZE(file->sections),
			    .e_shstrndx = 1 },
		.sections[1] = { .sh_type = SHT_STRTAB,
				 .sh_offset = offsetof(struct small_file, names),
				 .sh_size = sizeof(file->names) },
		.sections[2] = { .sh_name = 1,
				 .sh_type = SHT_PROGBITS,
				 .sh_offset = offsetof(struct small_file, contents),
				 .sh_addr = section->address,
				 .sh_size = section->size },
	};
	snprintf(file->names + 1, sizeof(file->names) - 1, "%s", name);
	memcpy(file->contents, section->bytes, section->size);
	return file;
}

struct error *debug_frame_open(struct debug_frame *frame, const struct image *image)
{
	CLEANUP(section_deinit) struct section section = { 0 };
	GElf_Ehdr header;

	TRY(section_read(image, SECTION_NAME, &section));
	if (!section.size || !gelf_getehdr(image->elf, &header))
		return NULL;
	frame->file = wrap(SECTION_NAME, &(struct eh_frame){ section.bytes, section.size },
			   header.e_machine);
	TRY_ALLOC(frame->file);
	frame->elf = elf_memory(frame->file, sizeof(struct small_file) + section.size);
	if (frame->elf)
		frame->dwarf = dwarf_begin_elf(frame->elf, DWARF_C_READ, NULL);
	frame->table = dwarf_getcfi(frame->dwarf);
	return NULL;
}

struct error *debug_frame_open_generated(struct debug_frame *frame, const struct eh_frame *eh_frame,
					 enum arch arch)
{
	frame->file = wrap(".eh_frame", eh_frame, arch == ARCH_ARM64 ? EM_AARCH64 : EM_X86_64);
	TRY_ALLOC(frame->file);
	elf_version(EV_CURRENT);
	frame->elf = elf_memory(frame->file, sizeof(struct small_file) + eh_frame->size);
	frame->table = frame->elf ? dwarf_getcfi_elf(frame->elf) : NULL;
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
