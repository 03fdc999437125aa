#include "modules/jit/object_cfi.h"

#include <dwarf.h>

#include "modules/frame_table.h"

#define MAX_TABLES_BYTES (64 * MIB)
#define APPLICATION_MASK 0x70
#define CIE_VERSION 3 /* in which the return address's column is a varint */

static size_t begin_entry(struct buffer *to, uint32_t id)
{
	size_t start = to->size;

	buffer_u32(to, 0);
	buffer_u32(to, id);
	return start;
}

static void end_entry(struct buffer *to, size_t start)
{
	uint32_t length = to->size - start - sizeof(length);

	if (!to->failed)
		memcpy(to->bytes + start, &length, sizeof(length));
}

static void add_sleb(struct buffer *to, int64_t value)
{
	for (; value < -0x40 || value >= 0x40; value >>= 7)
		buffer_u8(to, value | 0x80);
	buffer_u8(to, value & 0x7f);
}

static void add_cie(struct buffer *to, const Dwarf_CIE *cie)
{
	const char *augmentation = strchr(cie->augmentation, 'S') ? "zRS" : "zR";
	size_t start = begin_entry(to, 0);

	buffer_u8(to, CIE_VERSION);
	buffer_add(to, augmentation, strlen(augmentation) + 1);
	buffer_varint(to, cie->code_alignment_factor);
	add_sleb(to, cie->data_alignment_factor);
	buffer_varint(to, cie->return_address_register);
	buffer_varint(to, 1);
	buffer_u8(to, DW_EH_PE_udata8);
	if (cie->initial_instructions < cie->initial_instructions_end)
		buffer_add(to, cie->initial_instructions,
			   cie->initial_instructions_end - cie->initial_instructions);
	end_entry(to, start);
}

static struct error *add_fde(struct object_cfi *cfi, const Dwarf_CIE *cie, struct fde *fde)
{
	struct buffer *to = &cfi->tables;
	struct object_fde added = { fde->start, fde->size, to->size };
	size_t size = cursor_left(&fde->instructions), start;

	add_cie(to, cie);
	start = begin_entry(to, to->size + sizeof(uint32_t) - added.table_offset);
	buffer_u64(to, fde->start);
	buffer_u64(to, fde->size);
	buffer_varint(to, 0);
	buffer_add(to, cursor_bytes(&fde->instructions, size), size);
	end_entry(to, start);
	added.table_size = to->size - added.table_offset;
	TRY_ALLOC(!to->failed && vector_push(&cfi->fdes, added));
	return NULL;
}

static struct error *add_section(struct object_cfi *cfi, const struct image *image,
				 bool is_eh_frame, uint64_t text_address)
{
	CLEANUP(section_deinit) struct section section = { 0 };
	struct frame_table table = { &section, arch_is_32_bit(image->arch), is_eh_frame };
	enum frame_entry kind;
	uint64_t offset = 0;
	struct fde fde;

	TRY(section_read(image, is_eh_frame ? ".eh_frame" : ".debug_frame", &section));
	while ((kind = frame_table_read(&table, &offset, &fde)) != FRAME_TABLE_END) {
		struct cursor body = cursor_over(fde.instructions.bytes, fde.instructions.size);

		if (kind != FRAME_TABLE_FDE || fde.instructions.failed ||
		    cfi->tables.size + body.size > MAX_TABLES_BYTES)
			continue;
		/* LuaJIT and PHP count from the code, which no linker does. */
		if ((table.encoding & APPLICATION_MASK) == DW_EH_PE_textrel)
			fde.start =
				text_address + frame_table_number(&table, &body, table.encoding);
		/* The lowest bit says that a function is in Thumb code. */
		if (image->arch == ARCH_ARM)
			fde.start &= ~UINT64_C(1);
		if (table.is_32_bit)
			fde.start = (uint32_t)fde.start;
		if (fde.start && fde.size && fde.size <= UINT64_MAX - fde.start)
			TRY(add_fde(cfi, &table.cie, &fde));
	}
	return NULL;
}

struct error *object_cfi_add(struct object_cfi *cfi, const struct image *image,
			     uint64_t text_address)
{
	TRY(add_section(cfi, image, true, text_address));
	TRY(add_section(cfi, image, false, text_address));
	vector_sort(&cfi->fdes, vector_compare_keys);
	return NULL;
}

const struct object_fde *object_cfi_find(const struct object_cfi *cfi, uint64_t address)
{
	size_t rank = vector_rank(&cfi->fdes, address);
	const struct object_fde *fde = rank ? &cfi->fdes.items[rank - 1] : NULL;

	return fde && address - fde->start < fde->size ? fde : NULL;
}

void object_cfi_deinit(struct object_cfi *cfi)
{
	buffer_deinit(&cfi->tables);
	vector_deinit(&cfi->fdes);
}
