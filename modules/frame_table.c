#include "modules/frame_table.h"

#include <dwarf.h>

#define FORMAT_MASK 0x0f
#define MAX_CIE_SIZE 1024 /* compilers stay far below it */

/* An index has four bytes of encodings, the table's address, a count, and then its entries. */
static const uint8_t index_start[] = { 1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
				       DW_EH_PE_datarel | DW_EH_PE_sdata4 };
#define INDEX_HEADER_SIZE 12
#define INDEX_ENTRY_SIZE 8

uint64_t frame_table_number(const struct frame_table *table, struct cursor *cursor,
			    uint8_t encoding)
{
	cursor->failed |= (encoding & ~(FORMAT_MASK | DW_EH_PE_indirect)) >= DW_EH_PE_aligned;
	switch (encoding & FORMAT_MASK) {
	case DW_EH_PE_absptr:
		return table->is_32_bit ? cursor_u32(cursor) : cursor_u64(cursor);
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

/* @cursor is at the address @here. Gives 0 for one that counts from anywhere else. */
static uint64_t read_address(const struct frame_table *table, struct cursor *cursor, uint64_t here,
			     uint8_t encoding)
{
	uint64_t number = frame_table_number(table, cursor, encoding);

	if ((encoding & ~FORMAT_MASK) == DW_EH_PE_pcrel)
		return cursor->failed ? 0 : here + number;
	return encoding & ~FORMAT_MASK ? 0 : number;
}

uint64_t frame_table_address(const struct frame_table *table, struct cursor *cursor)
{
	uint64_t offset = cursor->bytes + cursor->position - table->section->bytes;

	return read_address(table, cursor, table->section->address + offset, table->encoding);
}

/* How the CIE's FDEs write their addresses, or DW_EH_PE_omit. */
static uint8_t read_encoding(const struct frame_table *table, const Dwarf_CIE *cie)
{
	struct cursor data = cursor_over(cie->augmentation_data, cie->augmentation_data_size);
	uint8_t encoding = DW_EH_PE_absptr;

	if (cie->augmentation[0] != 'z')
		return strpbrk(cie->augmentation, "zLPR") ? DW_EH_PE_omit : encoding;
	for (const char *letter = cie->augmentation; *letter; letter++) {
		if (*letter == 'R')
			encoding = cursor_u8(&data);
		else if (*letter == 'L')
			cursor_u8(&data);
		else if (*letter == 'P')
			frame_table_number(table, &data, cursor_u8(&data));
	}
	return data.failed ? DW_EH_PE_omit : encoding;
}

/* An entry begins with its length: 32 bits, or else a mark and 64 bits. */
static bool need_entry(struct section *section, uint64_t offset)
{
	const size_t longest_start = sizeof(uint32_t) + sizeof(uint64_t);
	struct cursor start = section_cursor_at(section, offset);
	uint64_t length;

	if (!section_need(section, offset, longest_start))
		return false;
	length = cursor_u32(&start);
	if (length == DWARF3_LENGTH_64_BIT)
		length = cursor_u64(&start);
	return section_need(section, start.position, length);
}

/* As dwarf_next_cfi(), for an entry of at most @limit bytes. */
static int read_entry(const struct frame_table *table, Dwarf_Off *offset, uint64_t limit,
		      Dwarf_CFI_Entry *entry)
{
	const unsigned char ident[EI_NIDENT] = {
		[EI_CLASS] = table->is_32_bit ? ELFCLASS32 : ELFCLASS64,
		[EI_DATA] = ELFDATA2LSB,
	};
	Elf_Data data = { .d_buf = table->section->bytes };

	if (*offset >= table->section->size ||
	    (table->section->source && !need_entry(table->section, *offset)))
		return 1;
	data.d_size = *offset + MIN(table->section->size - *offset, limit);
	return dwarf_next_cfi(ident, &data, table->is_eh_frame, *offset, offset, entry);
}

static bool read_cie(struct frame_table *table, uint64_t offset)
{
	Dwarf_CFI_Entry entry;

	if (table->has_cie && table->cie_offset == offset)
		return true;
	table->cie_offset = offset;
	table->has_cie =
		!read_entry(table, &offset, MAX_CIE_SIZE, &entry) && dwarf_cfi_cie_p(&entry);
	if (table->has_cie) {
		table->cie = entry.cie;
		table->encoding = read_encoding(table, &entry.cie);
	}
	return table->has_cie;
}

enum frame_entry frame_table_read(struct frame_table *table, uint64_t *offset, struct fde *fde)
{
	const struct section *section = table->section;
	struct cursor *body = &fde->instructions;
	uint64_t start = *offset;
	Dwarf_CFI_Entry entry;
	int status = read_entry(table, offset, UINT64_MAX, &entry);

	*fde = (struct fde){ .instructions.failed = true };
	if (status > 0 || *offset == start)
		return FRAME_TABLE_END;
	if (*offset < start) { /* a length has overflowed, and nothing after it can be read */
		*offset = section->size;
		return FRAME_TABLE_FDE;
	}
	if (status || dwarf_cfi_cie_p(&entry))
		return FRAME_TABLE_OTHER;
	if (entry.fde.start > entry.fde.end || !read_cie(table, entry.fde.CIE_pointer))
		return FRAME_TABLE_FDE;
	*body = cursor_over(entry.fde.start, entry.fde.end - entry.fde.start);
	fde->start = frame_table_address(table, body);
	fde->size = frame_table_number(table, body, table->encoding);
	if (table->cie.augmentation[0] == 'z')
		cursor_skip(body, cursor_varint(body));
	return FRAME_TABLE_FDE;
}

struct error *frame_table_list(struct frame_table table, struct intervals *functions)
{
	uint64_t offset = 0, next = 0;
	struct fde fde;

	while (offset <= UINT32_MAX && frame_table_read(&table, &next, &fde) != FRAME_TABLE_END) {
		if (fde.start && !fde.instructions.failed)
			TRY_ALLOC(
				intervals_add(functions, fde.start, fde.start + fde.size, offset));
		offset = next;
	}
	TRY_ALLOC(intervals_sort(functions));
	return NULL;
}

struct error *frame_table_open_eh_frame(const struct image *image, struct section *section)
{
	const struct frame_table table = { .is_32_bit = gelf_getclass(image->elf) == ELFCLASS32 };
	uint8_t bytes[16] = { 0 };
	struct cursor cursor;
	uint64_t address;
	GElf_Phdr index;

	TRY(section_open(image, section_find(image, ".eh_frame"), section));
	if (section->bytes || !image_program_header(image, PT_GNU_EH_FRAME, &index))
		return NULL;
	cursor = cursor_over(bytes, image_read(image, index.p_vaddr, bytes, sizeof(bytes)));
	cursor_skip(&cursor, sizeof(index_start));
	address = read_address(&table, &cursor, index.p_vaddr + cursor.position, bytes[1]);
	return address ? section_read_at(image, address, UINT64_MAX, section) : NULL;
}

uint32_t frame_index_count(const struct section *index)
{
	uint32_t count = section_number(index, INDEX_HEADER_SIZE - sizeof(count), sizeof(count));

	if (!count || memcmp(index->bytes, index_start, sizeof(index_start)) != 0)
		return 0;
	return count <= (index->size - INDEX_HEADER_SIZE) / INDEX_ENTRY_SIZE ? count : 0;
}

/* The address that the field at @position gives, if it counts from the index's start. */
static uint64_t index_field(const struct section *index, uint64_t position)
{
	return index->address + (int32_t)section_number(index, position, sizeof(int32_t));
}

uint64_t frame_index_table(const struct section *index)
{
	return index_field(index, sizeof(index_start)) + sizeof(index_start);
}

uint64_t frame_index_function(const struct section *index, uint64_t number)
{
	return index_field(index, INDEX_HEADER_SIZE + number * INDEX_ENTRY_SIZE);
}

static uint64_t index_fde(const struct section *index, uint64_t number)
{
	return index_field(index, INDEX_HEADER_SIZE + number * INDEX_ENTRY_SIZE + sizeof(int32_t));
}

uint32_t frame_index_rank(const struct section *index, uint64_t address)
{
	uint32_t low = 0, high = frame_index_count(index);

	while (low < high) {
		uint32_t middle = low + (high - low) / 2;

		if (frame_index_function(index, middle) <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

bool frame_index_read(const struct section *index, uint64_t number, struct frame_table *table,
		      struct fde *fde)
{
	uint64_t offset = index_fde(index, number) - table->section->address;

	return frame_table_read(table, &offset, fde) == FRAME_TABLE_FDE &&
	       !fde->instructions.failed;
}
