/*
 * libdw gets an ELF file in memory with just the table and its index. Given the image itself, it
 * would inflate every debug section, and fail on zstd. It would also miss the index where gold puts
 * it, and read the whole of a file that has no section headers.
 */
#include "modules/cfi_table.h"

#include "modules/cfi_guard.h"

/* Up to this size, one read of the whole table costs less than many of its parts. */
#define MAX_READ_AT_ONCE (512 * KIB)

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
	if (!contents->size)
		return NULL;
	TRY(memory_elf_init(&table->block, 1, table->sections, CFI_SECTION_COUNT));
	if (!index->size || contents->size <= MAX_READ_AT_ONCE)
		section_need_all(contents);
	if (!contents->size || (!index->size && !cfi_guard_allows_all(table->entries)))
		return NULL;
	TRY_ALLOC(table->is_allowed = calloc(frame_index_count(index) + 1ULL, sizeof(bool)));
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
	TRY(section_open(image, section_find(image, ".debug_frame"), &table->sections[CFI_TABLE]));
	return open_contents(table, false, image->arch);
}

static struct error *open_eh_frame(void *part, struct image *image)
{
	struct cfi_table *table = part;
	GElf_Phdr index;

	if (image_program_header(image, PT_GNU_EH_FRAME, &index))
		TRY(section_read_at(image, index.p_vaddr, index.p_filesz,
				    &table->sections[CFI_INDEX]));
	TRY(frame_table_open_eh_frame(image, &table->sections[CFI_TABLE]));
	return open_contents(table, true, image->arch);
}

static void deinit_part(void *table)
{
	cfi_table_deinit(table);
}

struct error *cfi_table_of(struct image *image, struct cfi_table **table)
{
	static const struct image_part_type type = { IMAGE_EH_FRAME, sizeof(struct cfi_table),
						     open_eh_frame, deinit_part };

	return image_load_part(image, &type, table);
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

/* The guard reads the FDE and its CIE, so they are in memory when libdw comes to them. */
static bool allows(struct cfi_table *table, uint64_t address)
{
	const struct section *index = &table->sections[CFI_INDEX];
	uint64_t number;

	if (!cfi_guard_search(index, address, &number))
		return false;
	if (!table->is_allowed[number])
		table->is_allowed[number] = cfi_guard_allows(&table->entries, index, number);
	return table->is_allowed[number];
}

Dwarf_Frame *cfi_table_find(struct cfi_table *table, uint64_t address)
{
	Dwarf_Frame *found;

	if (!table->libdw || (table->sections[CFI_INDEX].size && !allows(table, address)))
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
	free(table->is_allowed);
	memory_elf_deinit(&table->block);
}
