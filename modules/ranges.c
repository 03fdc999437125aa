/* The formats are in DWARF 5, section 6.4.1, and in the LSB's chapter "Exception Frames". */
#include "modules/ranges.h"

#include <dwarf.h>

#include "modules/debugdata.h"
#include "modules/intervals.h"
#include "modules/search.h"
#include "modules/section.h"

#define FORMAT_MASK 0x0f

struct ranges {
	struct image_part part;
	struct intervals functions;
	bool has_read_debug_frame;
};

struct frame_table {
	struct section section;
	size_t word_size;
	bool is_eh_frame;
};

/* A CIE or an FDE. */
struct record {
	struct cursor body; /* what follows the id; positions count from the section's start */
	bool is_fde;
	uint64_t cie_position;
};

static uint64_t read_number(const struct frame_table *table, struct cursor *cursor,
			    uint8_t encoding)
{
	switch (encoding & FORMAT_MASK) {
	case DW_EH_PE_absptr:
		return cursor_uint(cursor, table->word_size);
	case DW_EH_PE_uleb128:
		return cursor_varint(cursor);
	case DW_EH_PE_sleb128:
		return cursor_sleb(cursor);
	case DW_EH_PE_udata2:
		return cursor_u16(cursor);
	case DW_EH_PE_sdata2:
		return (int16_t)cursor_u16(cursor);
	case DW_EH_PE_udata4:
		return cursor_u32(cursor);
	case DW_EH_PE_sdata4:
		return (int32_t)cursor_u32(cursor);
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		return cursor_u64(cursor);
	default:
		cursor->failed = true;
		return 0;
	}
}

static uint64_t read_address(const struct frame_table *table, struct cursor *cursor,
			     uint8_t encoding)
{
	uint64_t here = table->section.address + cursor->position;
	uint64_t number = read_number(table, cursor, encoding);

	if ((encoding & ~FORMAT_MASK) == DW_EH_PE_pcrel)
		return here + number;
	cursor->failed |= encoding & ~FORMAT_MASK;
	return number;
}

static bool read_record(const struct frame_table *table, struct cursor *cursor,
			struct record *record)
{
	uint64_t length = cursor_u32(cursor), id;
	size_t id_size = 4, id_position;

	if (length == UINT32_MAX) {
		length = cursor_u64(cursor);
		id_size = table->is_eh_frame ? 4 : 8;
	}
	id_position = cursor->position;
	record->body = *cursor;
	cursor_skip(cursor, length);
	record->body.size = cursor->position;
	id = cursor_uint(&record->body, id_size);
	record->is_fde = table->is_eh_frame ? id != 0 : (uint32_t)id != UINT32_MAX;
	record->cie_position = table->is_eh_frame ? id_position - id : id;
	return !record->body.failed;
}

/* How the FDEs of a CIE in .eh_frame write their addresses. */
static uint8_t read_encoding(const struct frame_table *table, uint64_t position)
{
	struct cursor cursor = section_cursor(&table->section);
	struct record cie;
	const char *letters;
	uint8_t version;

	cursor_seek(&cursor, position);
	if (!read_record(table, &cursor, &cie) || cie.is_fde)
		return DW_EH_PE_omit;
	cursor = cie.body;
	cursor.size = MIN(cursor.size, cursor.position + 64);
	version = cursor_u8(&cursor);
	letters = cursor_string(&cursor);
	if (letters[0] != 'z')
		return DW_EH_PE_absptr;
	cursor_varint(&cursor); /* the code alignment */
	cursor_sleb(&cursor);	/* the data alignment */
	if (version == 1)	/* the return address's register */
		cursor_u8(&cursor);
	else
		cursor_varint(&cursor);
	cursor_varint(&cursor); /* the size of what the letters announce */
	for (; *letters && *letters != 'R'; letters++) {
		if (*letters == 'L')
			cursor_u8(&cursor);
		else if (*letters == 'P')
			read_number(table, &cursor, cursor_u8(&cursor));
	}
	return *letters ? cursor_u8(&cursor) : DW_EH_PE_absptr;
}

static struct error *add_functions(struct ranges *ranges, const struct frame_table *table)
{
	struct cursor cursor = section_cursor(&table->section);
	uint8_t encoding = DW_EH_PE_absptr;
	uint64_t cie_position = UINT64_MAX;
	struct record record;

	while (read_record(table, &cursor, &record)) {
		uint64_t start, size;

		if (!record.is_fde)
			continue;
		if (table->is_eh_frame && record.cie_position != cie_position) {
			cie_position = record.cie_position;
			encoding = read_encoding(table, cie_position);
		}
		start = read_address(table, &record.body, encoding);
		size = read_number(table, &record.body, encoding);
		/* A linker leaves the FDE of a function that it discards at address 0. */
		if (start && !record.body.failed)
			TRY_ALLOC(intervals_add(&ranges->functions, start, start + size, 0));
	}
	TRY_ALLOC(intervals_sort(&ranges->functions));
	return NULL;
}

static size_t word_size(const struct image *image)
{
	return gelf_getclass(image->elf) == ELFCLASS64 ? 8 : 4;
}

/* The table ends with a record of length 0. */
struct error *ranges_read_eh_frame(const struct image *image, struct section *section)
{
	struct frame_table index = { .word_size = word_size(image) };
	uint8_t bytes[16], encoding;
	struct cursor cursor;
	uint64_t address;
	GElf_Phdr header;

	TRY(section_read(image, ".eh_frame", section));
	if (section->bytes || !image_program_header(image, PT_GNU_EH_FRAME, &header))
		return NULL;
	cursor = cursor_over(bytes, image_read(image, header.p_vaddr, bytes, sizeof(bytes)));
	cursor_skip(&cursor, 1);
	encoding = cursor_u8(&cursor);
	cursor_skip(&cursor, 2);
	index.section.address = header.p_vaddr;
	address = read_address(&index, &cursor, encoding);
	return cursor.failed ? NULL : section_read_at(image, address, UINT64_MAX, section);
}

static void frame_table_deinit(struct frame_table *table)
{
	section_deinit(&table->section);
}

static struct error *add_table(struct ranges *ranges, const struct image *image, bool is_eh_frame)
{
	CLEANUP(frame_table_deinit) struct frame_table table = { .is_eh_frame = is_eh_frame };

	if (!image)
		return NULL;
	table.word_size = word_size(image);
	TRY(is_eh_frame ? ranges_read_eh_frame(image, &table.section)
			: section_read(image, ".debug_frame", &table.section));
	return table.section.size ? add_functions(ranges, &table) : NULL;
}

static struct error *add_debug_frame(struct ranges *ranges, struct image *image)
{
	struct image *holder = image;

	ranges->has_read_debug_frame = true;
	if (!section_exists(holder, ".debug_frame"))
		TRY(search_debug_file(image, &holder));
	if (!holder || !section_exists(holder, ".debug_frame"))
		TRY(debugdata_open(image, &holder));
	return add_table(ranges, holder, false);
}

static void free_ranges(struct image_part *part)
{
	struct ranges *ranges = container_of(part, struct ranges, part);

	vector_deinit(&ranges->functions);
	free(ranges);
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
	struct ranges *ranges;

	if (!image->parts[IMAGE_RANGES]) {
		ranges = calloc(1, sizeof(*ranges));
		TRY_ALLOC(ranges);
		ranges->part.free = free_ranges;
		image->parts[IMAGE_RANGES] = &ranges->part;
		TRY(add_table(ranges, image, true));
	}
	ranges = container_of(image->parts[IMAGE_RANGES], struct ranges, part);
	if (!ranges->has_read_debug_frame && !intervals_find(&ranges->functions, address))
		TRY(add_debug_frame(ranges, image));
	*range = range_at(&ranges->functions, address);
	return NULL;
}
