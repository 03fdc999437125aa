/*
 * libdw gets an ELF file in memory with just the table and its index. Given the image itself, it
 * would inflate every debug section, or fail to if that takes zstd; miss the index where gold puts
 * it; and read the whole of a file that has no section headers.
 */
#include "unwind/cfi_table.h"

#include "unwind/cfi_guard.h"

static struct error *open_contents(struct cfi_table *frame, bool is_eh_frame, enum arch arch)
{
	struct section *table = &frame->sections[CFI_TABLE], *index = &frame->sections[CFI_INDEX];
	const char *const names[] = {
		[CFI_TABLE] = is_eh_frame ? ".eh_frame" : ".debug_frame",
		[CFI_INDEX] = ".eh_frame_hdr",
	};

	frame->entries = (struct frame_table){ table, arch_is_32_bit(arch), is_eh_frame };
	if (!frame_index_count(index) || frame_index_table(index) != table->address)
		section_deinit(index);
	if (!table->size || (!index->size && !cfi_guard_allows_all(frame->entries)))
		return NULL;
	TRY(memory_elf_init(&frame->block, 1, frame->sections, CFI_SECTION_COUNT));
	frame->elf =
		memory_elf_begin(&frame->block, 0, arch, names, frame->sections, CFI_SECTION_COUNT);
	TRY_ALLOC(frame->elf);
	errno = 0;
	if (!is_eh_frame)
		frame->dwarf = dwarf_begin_elf(frame->elf, DWARF_C_READ, NULL);
	frame->table = is_eh_frame ? dwarf_getcfi_elf(frame->elf) : dwarf_getcfi(frame->dwarf);
	TRY_ALLOC_IN_LIBRARY(frame->table);
	return NULL;
}

struct error *cfi_table_open_debug_frame(struct cfi_table *frame, const struct image *image)
{
	TRY(section_read(image, ".debug_frame", &frame->sections[CFI_TABLE]));
	return open_contents(frame, false, image->arch);
}

struct error *cfi_table_open_eh_frame(struct cfi_table *frame, const struct image *image)
{
	GElf_Phdr index;

	if (image_program_header(image, PT_GNU_EH_FRAME, &index))
		TRY(section_read_at(image, index.p_vaddr, index.p_filesz,
				    &frame->sections[CFI_INDEX]));
	TRY(frame_table_load_eh_frame(image, &frame->sections[CFI_TABLE]));
	return open_contents(frame, true, image->arch);
}

struct error *cfi_table_open_generated(struct cfi_table *frame, const struct eh_frame *eh_frame,
				       enum arch arch)
{
	struct section *table = &frame->sections[CFI_TABLE];

	*table = (struct section){ calloc(eh_frame->size + 1, 1), eh_frame->size,
				   eh_frame->address };
	TRY_ALLOC(table->bytes);
	memcpy(table->bytes, eh_frame->bytes, eh_frame->size);
	return open_contents(frame, true, arch);
}

Dwarf_Frame *cfi_table_find(const struct cfi_table *frame, uint64_t address)
{
	const struct section *index = &frame->sections[CFI_INDEX];
	Dwarf_Frame *found;

	if (!frame->table || (index->size && !cfi_guard_allows(frame->entries, index, address)))
		return NULL;
	return dwarf_cfi_addrframe(frame->table, address, &found) ? NULL : found;
}

void cfi_table_deinit(struct cfi_table *frame)
{
	if (!frame->dwarf)
		dwarf_cfi_end(frame->table);
	dwarf_end(frame->dwarf);
	elf_end(frame->elf);
	for (int i = 0; i < CFI_SECTION_COUNT; i++)
		section_deinit(&frame->sections[i]);
	memory_elf_deinit(&frame->block);
}
