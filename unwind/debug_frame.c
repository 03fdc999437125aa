/*
 * libdw gets an ELF file in memory with just the table and its index. Given the image itself, it
 * would inflate every debug section, or fail to if that takes zstd; miss the index where gold puts
 * it; and read the whole of a file that has no section headers.
 */
#include "unwind/debug_frame.h"

#include "modules/ranges.h"
#include "unwind/cfi_guard.h"

#define NAME_SIZE 16

enum slot {
	SLOT_NAMES = 1,
	SLOT_INDEX,
	SLOT_TABLE,
	SLOT_COUNT,
};

struct small_file {
	Elf64_Ehdr header;
	Elf64_Shdr sections[SLOT_COUNT];
	char names[SLOT_COUNT][NAME_SIZE];
};

/* Each section is given the names as its contents, until libelf has made its Elf_Data. */
static void describe(struct small_file *file, enum slot slot, const char *name, uint64_t address)
{
	file->sections[slot] =
		(Elf64_Shdr){ .sh_name = slot * NAME_SIZE,
			      .sh_type = slot == SLOT_NAMES ? SHT_STRTAB : SHT_PROGBITS,
			      .sh_addr = address,
			      .sh_offset = offsetof(struct small_file, names),
			      .sh_size = sizeof(file->names) };
	snprintf(file->names[slot], NAME_SIZE, "%s", name);
}

static bool lend(Elf *elf, enum slot slot, const struct section *section)
{
	Elf_Data *views[] = { elf_getdata(elf_getscn(elf, slot), NULL),
			      elf_rawdata(elf_getscn(elf, slot), NULL) };

	for (size_t i = 0; i < ARRAY_SIZE(views); i++) {
		if (!views[i])
			return false;
		views[i]->d_buf = section->bytes;
		views[i]->d_size = section->size;
	}
	return true;
}

static struct error *wrap(struct debug_frame *frame, const char *name, enum arch arch)
{
	struct small_file *file = frame->file = calloc(1, sizeof(*file));

	TRY_ALLOC(file);
	file->header = (Elf64_Ehdr){
		.e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB,
			     EV_CURRENT },
		.e_type = ET_DYN,
		.e_machine = arch == ARCH_ARM64 ? EM_AARCH64 : EM_X86_64,
		.e_version = EV_CURRENT,
		.e_shoff = offsetof(struct small_file, sections),
		.e_ehsize = sizeof(file->header),
		.e_shentsize = sizeof(file->sections[0]),
		.e_shnum = SLOT_COUNT,
		.e_shstrndx = SLOT_NAMES,
	};
	describe(file, SLOT_NAMES, "", 0);
	describe(file, SLOT_INDEX, frame->index.size ? ".eh_frame_hdr" : "", frame->index.address);
	describe(file, SLOT_TABLE, name, frame->contents.address);
	elf_version(EV_CURRENT);
	frame->elf = elf_memory(frame->file, sizeof(*file));
	TRY_ALLOC(frame->elf && lend(frame->elf, SLOT_INDEX, &frame->index) &&
		  lend(frame->elf, SLOT_TABLE, &frame->contents));
	return NULL;
}

static struct error *open_contents(struct debug_frame *frame, bool is_eh_frame, enum arch arch)
{
	if (!cfi_guard_knows_index(&frame->index, &frame->contents))
		section_deinit(&frame->index);
	if (!frame->contents.size ||
	    (!frame->index.size && !cfi_guard_allows_all(&frame->contents, is_eh_frame)))
		return NULL;
	TRY(wrap(frame, is_eh_frame ? ".eh_frame" : ".debug_frame", arch));
	if (!is_eh_frame)
		frame->dwarf = dwarf_begin_elf(frame->elf, DWARF_C_READ, NULL);
	frame->table = is_eh_frame ? dwarf_getcfi_elf(frame->elf) : dwarf_getcfi(frame->dwarf);
	return NULL;
}

struct error *debug_frame_open(struct debug_frame *frame, const struct image *image)
{
	TRY(section_read(image, ".debug_frame", &frame->contents));
	return open_contents(frame, false, image->arch);
}

struct error *debug_frame_open_eh(struct debug_frame *frame, const struct image *image)
{
	GElf_Phdr index;

	if (image_program_header(image, PT_GNU_EH_FRAME, &index))
		TRY(section_read_at(image, index.p_vaddr, index.p_filesz, &frame->index));
	TRY(ranges_read_eh_frame(image, &frame->contents));
	return open_contents(frame, true, image->arch);
}

struct error *debug_frame_open_generated(struct debug_frame *frame, const struct eh_frame *eh_frame,
					 enum arch arch)
{
	frame->contents = (struct section){ calloc(eh_frame->size + 1, 1), eh_frame->size,
					    eh_frame->address };
	TRY_ALLOC(frame->contents.bytes);
	memcpy(frame->contents.bytes, eh_frame->bytes, eh_frame->size);
	return open_contents(frame, true, arch);
}

Dwarf_Frame *debug_frame_find(const struct debug_frame *frame, uint64_t address)
{
	Dwarf_Frame *found;

	if (!frame->table ||
	    (frame->index.size && !cfi_guard_allows(&frame->index, &frame->contents, address)))
		return NULL;
	return dwarf_cfi_addrframe(frame->table, address, &found) ? NULL : found;
}

void debug_frame_deinit(struct debug_frame *frame)
{
	if (!frame->dwarf)
		dwarf_cfi_end(frame->table);
	dwarf_end(frame->dwarf);
	elf_end(frame->elf);
	free(frame->file);
	section_deinit(&frame->index);
	section_deinit(&frame->contents);
}
