#include "modules/ranges.h"

#include "modules/cfi_table.h"
#include "modules/debugdata.h"
#include "modules/intervals.h"
#include "modules/search.h"

struct ranges {
	struct intervals functions;
	bool has_read_debug_frame;
};

/* Gives the file that has the .debug_frame of @image, or NULL. */
static struct error *find_debug_frame(struct image *image, struct image **holder)
{
	*holder = image;
	if (!section_find(*holder, ".debug_frame"))
		TRY(search_debug_file(image, holder));
	if (!*holder || !section_find(*holder, ".debug_frame"))
		TRY(debugdata_open(image, holder));
	if (*holder && !section_find(*holder, ".debug_frame"))
		*holder = NULL;
	return NULL;
}

static struct error *add_debug_frame(struct ranges *ranges, struct image *image)
{
	CLEANUP(section_deinit) struct section section = { 0 };
	struct image *holder;

	ranges->has_read_debug_frame = true;
	TRY(find_debug_frame(image, &holder));
	if (!holder)
		return NULL;
	TRY(section_read(holder, ".debug_frame", &section));
	return frame_table_list(
		(struct frame_table){ &section, gelf_getclass(holder->elf) == ELFCLASS32 },
		&ranges->functions);
}

static struct error *load(void *part, struct image *image)
{
	struct ranges *ranges = part;
	struct cfi_table *eh_frame;

	TRY(cfi_table_of(image, &eh_frame));
	section_need(&eh_frame->contents, 0, UINT64_MAX);
	return frame_table_list(eh_frame->entries, &ranges->functions);
}

static void ranges_deinit(void *part)
{
	struct ranges *ranges = part;

	vector_deinit(&ranges->functions);
}

static struct code_range range_at(const struct intervals *functions, uint64_t address)
{
	const struct interval *function = intervals_find(functions, address);
	size_t rank;

	if (function)
		return (struct code_range){ function->start, function->end, true };
	rank = vector_rank(functions, address);
	return (struct code_range){
		.start = rank ? functions->items[rank - 1].end : 0,
		.end = rank < functions->count ? functions->items[rank].start : UINT64_MAX,
	};
}

static struct error *find_in_whole_tables(struct image *image, uint64_t address,
					  struct code_range *range)
{
	static const struct image_part_type type = { IMAGE_RANGES, sizeof(struct ranges), load,
						     ranges_deinit };
	struct ranges *ranges;

	TRY(image_load_part(image, &type, &ranges));
	if (!ranges->has_read_debug_frame && !intervals_find(&ranges->functions, address))
		TRY(add_debug_frame(ranges, image));
	*range = range_at(&ranges->functions, address);
	return NULL;
}

/* Fails if there is no index, or if it leads to an FDE that is empty or damaged. */
static bool find_by_index(struct cfi_table *eh_frame, uint64_t address, struct code_range *range)
{
	const struct section *index = &eh_frame->index;
	uint64_t count = frame_index_count(index), next = frame_index_rank(index, address);
	struct fde fde = { 0 };

	if (!count)
		return false;
	if (next && (!frame_index_read(index, next - 1, &eh_frame->entries, &fde) || !fde.start ||
		     !fde.size))
		return false;
	*range = (struct code_range){ fde.start, fde.start + fde.size, true };
	if (address >= range->end)
		*range = (struct code_range){ range->end,
					      next < count ? frame_index_function(index, next)
							   : UINT64_MAX };
	return address >= range->start && address < range->end;
}

struct error *ranges_find(struct image *image, uint64_t address, struct code_range *range)
{
	struct image *debug_frame_holder = NULL;
	struct cfi_table *eh_frame;

	TRY(cfi_table_of(image, &eh_frame));
	if (!find_by_index(eh_frame, address, range))
		return find_in_whole_tables(image, address, range);
	if (!range->is_function)
		TRY(find_debug_frame(image, &debug_frame_holder));
	return debug_frame_holder ? find_in_whole_tables(image, address, range) : NULL;
}
