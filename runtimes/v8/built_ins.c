#include "runtimes/v8/built_ins.h"

#include <dwarf.h>

#include "modules/section.h"

/* They take over 1 MiB. */
#define MIN_SIZE (512 * KIB)

/* A page with fewer different bytes than this is padding: zeros, traps or no-ops. */
#define CODE_PAGE_SIZE (4 * KIB)
#define MIN_CODE_VARIETY 32
#define MAX_PADDING (256 * KIB)

#define MAX_INDEX_SIZE (64 * MIB)

/* How every linker begins .eh_frame_hdr: a version, and the encodings of its three parts. */
static const uint8_t index_head[] = { 1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
				      DW_EH_PE_datarel | DW_EH_PE_sdata4 };

/* In an entry of .eh_frame, this follows its length, its CIE and its function's start. */
static uint32_t function_size(const struct image *image, uint64_t entry)
{
	uint32_t size = 0;

	image_read(image, entry + 3 * sizeof(size), &size, sizeof(size));
	return size;
}

static bool is_padding(const struct image *image, uint64_t address)
{
	bool is_seen[UINT8_MAX + 1] = { 0 };
	uint8_t page[CODE_PAGE_SIZE] = { 0 };
	unsigned variety = 0;

	image_read(image, address, page, sizeof(page));
	for (size_t i = 0; i < sizeof(page); i++) {
		variety += !is_seen[page[i]];
		is_seen[page[i]] = true;
	}
	return variety < MIN_CODE_VARIETY;
}

/*
 * V8 may map its built-ins a second time, near its generated code. That mapping must have the start
 * of what is claimed, so this gives their first whole page.
 */
static uint64_t skip_padding(const struct image *image, uint64_t start)
{
	uint64_t address = align_up(start, CODE_PAGE_SIZE);

	while (address - start < MAX_PADDING && is_padding(image, address))
		address += CODE_PAGE_SIZE;
	return address;
}

static bool is_in_one_code_segment(const struct image *image, uint64_t start, uint64_t end)
{
	const struct image_segment *segment = image_segment_at(image, start);

	return segment && segment->is_code && segment == image_segment_at(image, end - 1);
}

/* No symbol of theirs is exported. But they have no CFI, so they are the largest gap in that. */
struct error *v8_built_ins_find(const struct image *image, uint64_t *address, uint64_t *size)
{
	CLEANUP(section_deinit) struct section index = { 0 };
	uint64_t previous = 0, previous_entry = 0;
	struct cursor from;
	GElf_Phdr header;

	*size = 0;
	if (!image_program_header(image, PT_GNU_EH_FRAME, &header))
		return NULL;
	TRY(section_read_at(image, header.p_vaddr, MIN(header.p_filesz, MAX_INDEX_SIZE), &index));
	from = section_cursor(&index);
	if (!cursor_accept(&from, index_head, sizeof(index_head)))
		return NULL;
	cursor_skip(&from, 2 * sizeof(uint32_t));
	while (cursor_left(&from) >= 2 * sizeof(uint32_t)) {
		uint64_t function = index.address + (int32_t)cursor_u32(&from), start;

		if (previous && function > previous + MAX(*size, MIN_SIZE)) {
			start = previous + function_size(image, previous_entry);
			if (function > start + MAX(*size, MIN_SIZE) &&
			    is_in_one_code_segment(image, start, function)) {
				*address = skip_padding(image, start);
				*size = function - *address;
			}
		}
		previous = function;
		previous_entry = index.address + (int32_t)cursor_u32(&from);
	}
	return NULL;
}
