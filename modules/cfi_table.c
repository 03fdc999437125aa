#include "modules/cfi_table.h"

/* Up to this size, one read of the whole table costs less than many of its parts. */
#define MAX_READ_AT_ONCE (512 * KIB)

static struct error *open_contents(struct cfi_table *table, bool is_eh_frame, enum arch arch)
{
	struct section *contents = &table->contents, *index = &table->index;

	table->entries = (struct frame_table){ contents, arch_is_32_bit(arch), is_eh_frame };
	if (!frame_index_count(index) || frame_index_table(index) != contents->address)
		section_deinit(index);
	if (!index->size || contents->size <= MAX_READ_AT_ONCE)
		section_need_all(contents);
	return index->size ? NULL : frame_table_list(table->entries, &table->functions);
}

struct error *cfi_table_open_debug_frame(struct cfi_table *table, const struct image *image)
{
	TRY(section_open(image, section_find(image, ".debug_frame"), &table->contents));
	return open_contents(table, false, image->arch);
}

static struct error *open_eh_frame(void *part, struct image *image)
{
	struct cfi_table *table = part;
	GElf_Phdr index;

	if (image_program_header(image, PT_GNU_EH_FRAME, &index))
		TRY(section_read_at(image, index.p_vaddr, index.p_filesz, &table->index));
	TRY(frame_table_open_eh_frame(image, &table->contents));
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
	struct section *contents = &table->contents;

	*contents = (struct section){ calloc(eh_frame->size + 1, 1), eh_frame->size,
				      eh_frame->address };
	TRY_ALLOC(contents->bytes);
	memcpy(contents->bytes, eh_frame->bytes, eh_frame->size);
	return open_contents(table, true, arch);
}

/* Where FDEs overlap, the first in the table counts. */
static bool find_listed(struct cfi_table *table, uint64_t address, struct fde *fde)
{
	uint64_t offset = UINT64_MAX;

	intervals_for_each_at(function, &table->functions, address)
		offset = MIN(offset, function->value);
	return offset != UINT64_MAX &&
	       frame_table_read(&table->entries, &offset, fde) == FRAME_TABLE_FDE;
}

bool cfi_table_find(struct cfi_table *table, uint64_t address, struct fde *fde)
{
	uint32_t rank = frame_index_rank(&table->index, address);

	if (!rank)
		return find_listed(table, address, fde);
	return frame_index_read(&table->index, rank - 1, &table->entries, fde) && fde->start &&
	       address >= fde->start && address - fde->start < fde->size;
}

void cfi_table_deinit(struct cfi_table *table)
{
	section_deinit(&table->contents);
	section_deinit(&table->index);
	vector_deinit(&table->functions);
}
