/*
 * libdw gets an ELF file in memory with just the table and its index. Given the image itself, it
 * would inflate every debug section, and fail on zstd. It would also miss the index where gold puts
 * it, and read the whole of a file that has no section headers.
 */
#include "unwind/cfi_table.h"

#include "unwind/cfi_guard.h"

static struct error *open_contents(struct cfi_table *table, bool is_eh_frame, enum arch arch)
{
	struct section *contents = &table->sections[CFI_TABLE];
	struct section *index = &table->sections[CFI_INDEX];
	const char *const names[] = {
		[CFI_TABLE] = is_eh_frame ? ".eh_frame" : ".debug_frame",
		[CFI_INDEX] = ".eh_frame_hdr",
	};

	table->entries = (struct frame_table){ contents, arch_is_32_bit(arch), is_eh_frame };
	if (!frame_index_count(index) || frame_index_table(index) != contents->address)
		section_deinit(index);
	if (!contents->size || (!index->size && !cfi_guard_allows_all(table->entries)))
		return NULL;
	TRY(memory_elf_init(&table->block, 1, table->sections, CFI_SECTION_COUNT));
	table->elf =
		memory_elf_begin(&table->block, 0, arch, names, table->sections, CFI_SECTION_COUNT);
	TRY_ALLOC(table->elf);
	errno = 0;
	if (!is_eh_frame)
		table->dwarf = dwarf_begin_elf(table->elf, DWARF_C_READ, NULL);
	table->libdw = is_eh_frame ? dwarf_getcfi_elf(table->elf) : dwarf_getcfi(table->dwarf);
	TRY_ALLOC_IN_LIBRARY(table->libdw);
	return NULL;
}

struct error *cfi_table_open_debug_frame(struct cfi_table *table, const struct image *image)
{
	TRY(section_read(image, ".debug_frame", &table->sections[CFI_TABLE]));
	return open_contents(table, false, image->arch);
}

struct error *cfi_table_open_eh_frame(struct cfi_table *table, const struct image *image)
{
	GElf_Phdr index;

	if (image_program_header(image, PT_GNU_EH_FRAME, &index))
		TRY(section_read_at(image, index.p_vaddr, index.p_filesz,
				    &table->sections[CFI_INDEX]));
	TRY(frame_table_load_eh_frame(image, &table->sections[CFI_TABLE]));
	return open_contents(table, true, image->arch);
}

struct error *cfi_table_open_generated(struct cfi_table *table, const struct eh_frame *eh_frame,
				       enum arch arch)
{
	struct section *contents = &table->sections[CFI_TABLE];

	*contents = (struct section){ calloc(eh_frame->size + 1, 1), eh_frame->size,
				      eh_frame->address };
	TRY_ALLOC(contents->bytes);
	memcpy(contents->bytes, eh_frame->bytes, eh_frame->size);
	return open_contents(table, true, arch);
}

Dwarf_Frame *cfi_table_find(const struct cfi_table *table, uint64_t address)
{
	const struct section *index = &table->sections[CFI_INDEX];
	Dwarf_Frame *found;

	if (!table->libdw || (index->size && !cfi_guard_allows(table->entries, index, address)))
		return NULL;
	return dwarf_cfi_addrframe(table->libdw, address, &found) ? NULL : found;
}

void cfi_table_deinit(struct cfi_table *table)
{
	if (!table->dwarf)
		dwarf_cfi_end(table->libdw);
	dwarf_end(table->dwarf);
	elf_end(table->elf);
	for (int i = 0; i < CFI_SECTION_COUNT; i++)
		section_deinit(&table->sections[i]);
	memory_elf_deinit(&table->block);
}
