#include "modules/ranges.h"

#include "modules/debugdata.h"
#include "modules/frame_table.h"
#include "modules/intervals.h"
#include "modules/search.h"

struct ranges {
	struct intervals functions;
	bool has_read_debug_frame;
};

static struct error *add_table(struct ranges *ranges, const struct image *image, bool is_eh_frame)
{
	CLEANUP(section_deinit) struct section section = { 0 };
	struct frame_table table = { &section, gelf_getclass(image->elf) == ELFCLASS32,
				     is_eh_frame };
	struct fde fde;

	TRY(is_eh_frame ? frame_table_load_eh_frame(image, &section)
			: section_read(image, ".debug_frame", &section));
	for (uint64_t offset = 0; frame_table_read(&table, &offset, &fde) != FRAME_TABLE_END;) {
		if (fde.start && !fde.instructions.failed)
			TRY_ALLOC(intervals_add(&ranges->functions, fde.start, fde.start + fde.size,
						0));
	}
	TRY_ALLOC(intervals_sort(&ranges->functions));
	return NULL;
}

static struct error *add_debug_frame(struct ranges *ranges, struct image *image)
{
	struct image *holder = image;

	ranges->has_read_debug_frame = true;
	if (!section_find(holder, ".debug_frame"))
		TRY(search_debug_file(image, &holder));
	if (!holder || !section_find(holder, ".debug_frame"))
		TRY(debugdata_open(image, &holder));
	return holder ? add_table(ranges, holder, false) : NULL;
}

static struct error *load(void *part, struct image *image)
{
	return add_table(part, image, true);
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

struct error *ranges_find(struct image *image, uint64_t address, struct code_range *range)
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
