/* The formats are in DWARF 5, section 6.4, and in the LSB's chapter "Exception Frames". */
#include "unwind/cfi_guard.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

/* Compilers stay far below these. */
#define MAX_REGISTER 255
#define MAX_REMEMBERED 1024
#define MAX_CIE_SIZE 1024

#define PRIMARY_MASK 0xc0
#define FORMAT_MASK 0x0f

static const uint8_t index_start[] = { 1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
				       DW_EH_PE_datarel | DW_EH_PE_sdata4 };
#define INDEX_HEADER_SIZE 12
#define INDEX_ENTRY_SIZE 8

/* A register that gets a rule, another number, a block, a pointer, or so many bytes. */
static const char *const operands[] = {
	[DW_CFA_set_loc] = "p",
	[DW_CFA_advance_loc1] = "1",
	[DW_CFA_advance_loc2] = "2",
	[DW_CFA_advance_loc4] = "4",
	[DW_CFA_offset_extended] = "rn",
	[DW_CFA_restore_extended] = "r",
	[DW_CFA_undefined] = "r",
	[DW_CFA_same_value] = "r",
	[DW_CFA_register] = "rn",
	[DW_CFA_def_cfa] = "nn",
	[DW_CFA_def_cfa_register] = "n",
	[DW_CFA_def_cfa_offset] = "n",
	[DW_CFA_def_cfa_expression] = "b",
	[DW_CFA_expression] = "rb",
	[DW_CFA_offset_extended_sf] = "rn",
	[DW_CFA_def_cfa_sf] = "nn",
	[DW_CFA_def_cfa_offset_sf] = "n",
	[DW_CFA_val_offset] = "rn",
	[DW_CFA_val_offset_sf] = "rn",
	[DW_CFA_val_expression] = "rb",
	[DW_CFA_MIPS_advance_loc8] = "8",
	[DW_CFA_GNU_args_size] = "n",
	[DW_CFA_GNU_negative_offset_extended] = "rn",
};

static void skip_pointer(struct cursor *cursor, uint8_t encoding)
{
	static const uint8_t sizes[FORMAT_MASK + 1] = {
		[DW_EH_PE_absptr] = 8, [DW_EH_PE_udata2] = 2, [DW_EH_PE_udata4] = 4,
		[DW_EH_PE_udata8] = 8, [DW_EH_PE_sdata2] = 2, [DW_EH_PE_sdata4] = 4,
		[DW_EH_PE_sdata8] = 8,
	};
	uint8_t format = encoding & FORMAT_MASK;

	if (format == DW_EH_PE_uleb128 || format == DW_EH_PE_sleb128)
		cursor_varint(cursor);
	else if (sizes[format])
		cursor_skip(cursor, sizes[format]);
	else
		cursor->failed = true;
	cursor->failed |= (encoding & ~(FORMAT_MASK | DW_EH_PE_indirect)) >= DW_EH_PE_aligned;
}

static void take_operand(struct cursor *program, char kind, uint8_t encoding)
{
	if (kind == 'p')
		skip_pointer(program, encoding);
	else if (kind == 'b')
		cursor_skip(program, cursor_varint(program));
	else if (kind != 'r' && kind != 'n')
		cursor_skip(program, kind - '0');
	else if (cursor_varint(program) > MAX_REGISTER && kind == 'r')
		program->failed = true;
}

static bool is_harmless(struct cursor program, uint8_t encoding)
{
	unsigned remembered = 0;

	while (cursor_left(&program) && remembered <= MAX_REMEMBERED) {
		uint8_t opcode = cursor_u8(&program);
		const char *kinds = opcode < ARRAY_SIZE(operands) ? operands[opcode] : NULL;

		if ((opcode & PRIMARY_MASK) == DW_CFA_offset)
			kinds = "n";
		while (kinds && *kinds)
			take_operand(&program, *kinds++, encoding);
		remembered += opcode == DW_CFA_remember_state;
		remembered -= opcode == DW_CFA_restore_state && remembered;
	}
	return !program.failed && remembered <= MAX_REMEMBERED;
}

/* How the CIE's FDEs write their addresses, or DW_EH_PE_omit. */
static uint8_t encoding_of(const Dwarf_CIE *cie)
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
			skip_pointer(&data, cursor_u8(&data));
	}
	return data.failed ? DW_EH_PE_omit : encoding;
}

/* As dwarf_next_cfi(). */
static int read_entry(const struct section *table, bool is_eh_frame, Dwarf_Off *offset,
		      Dwarf_CFI_Entry *entry)
{
	static const unsigned char ident[EI_NIDENT] = {
		[EI_CLASS] = ELFCLASS64, [EI_DATA] = ELFDATA2LSB
	};
	Elf_Data data = { .d_buf = table->bytes, .d_size = table->size };

	if (*offset >= table->size)
		return 1;
	return dwarf_next_cfi(ident, &data, is_eh_frame, *offset, offset, entry);
}

static struct cursor between(const uint8_t *start, const uint8_t *end)
{
	return start <= end ? cursor_over(start, end - start) : (struct cursor){ .failed = true };
}

static bool is_harmless_fde(const struct section *table, bool is_eh_frame, const Dwarf_FDE *fde)
{
	struct cursor body = between(fde->start, fde->end);
	Dwarf_Off cie_end = fde->CIE_pointer;
	Dwarf_CFI_Entry entry;
	const Dwarf_CIE *cie = &entry.cie;
	uint8_t encoding;

	if (read_entry(table, is_eh_frame, &cie_end, &entry) || !dwarf_cfi_cie_p(&entry) ||
	    cie_end - fde->CIE_pointer > MAX_CIE_SIZE)
		return false;
	encoding = encoding_of(cie);
	skip_pointer(&body, encoding);
	skip_pointer(&body, encoding);
	if (cie->augmentation[0] == 'z')
		cursor_skip(&body, cursor_varint(&body));
	return is_harmless(body, encoding) &&
	       is_harmless(between(cie->initial_instructions, cie->initial_instructions_end),
			   encoding);
}

bool cfi_guard_allows_all(const struct section *table, bool is_eh_frame)
{
	for (Dwarf_Off offset = 0;;) {
		Dwarf_Off start = offset;
		Dwarf_CFI_Entry entry;
		int status = read_entry(table, is_eh_frame, &offset, &entry);

		if (status > 0 || offset == start)
			return true;
		if (offset < start || (!status && !dwarf_cfi_cie_p(&entry) &&
				       !is_harmless_fde(table, is_eh_frame, &entry.fde)))
			return false;
	}
}

static int32_t word_at(const struct section *index, uint64_t position)
{
	struct cursor cursor = section_cursor(index);

	cursor_seek(&cursor, position);
	return (int32_t)cursor_u32(&cursor);
}

static uint32_t entry_count(const struct section *index)
{
	return word_at(index, INDEX_HEADER_SIZE - sizeof(uint32_t));
}

/* An entry holds the address of some code, and then that of its FDE. */
static uint64_t entry_field(const struct section *index, uint64_t number, unsigned field)
{
	return index->address + word_at(index, INDEX_HEADER_SIZE + number * INDEX_ENTRY_SIZE +
						       field * sizeof(int32_t));
}

bool cfi_guard_knows_index(const struct section *index, const struct section *table)
{
	return index->size > INDEX_HEADER_SIZE &&
	       memcmp(index->bytes, index_start, sizeof(index_start)) == 0 &&
	       index->address + sizeof(index_start) + word_at(index, sizeof(index_start)) ==
		       table->address &&
	       entry_count(index) &&
	       entry_count(index) <= (index->size - INDEX_HEADER_SIZE) / INDEX_ENTRY_SIZE;
}

/* It halves as libdw does, so that both come to the same entry even if the index is not sorted. */
static bool find_entry(const struct section *index, uint64_t address, uint64_t *number)
{
	uint64_t count = entry_count(index), low = 0, high = count;

	while (low < high) {
		*number = (low + high) / 2;
		if (address < entry_field(index, *number, 0)) {
			high = *number;
			continue;
		}
		low = *number + 1;
		if (low == count || address < entry_field(index, low, 0))
			return true;
	}
	return false;
}

bool cfi_guard_allows(const struct section *index, const struct section *table, uint64_t address)
{
	Dwarf_CFI_Entry entry;
	Dwarf_Off offset;
	uint64_t number;

	if (!find_entry(index, address, &number))
		return false;
	offset = entry_field(index, number, 1) - table->address;
	return read_entry(table, true, &offset, &entry) == 0 && !dwarf_cfi_cie_p(&entry) &&
	       is_harmless_fde(table, true, &entry.fde);
}

uint64_t cfi_guard_entry_start(const struct section *index, uint64_t address)
{
	uint64_t number;

	return index->size && find_entry(index, address, &number) ? entry_field(index, number, 0)
								  : 0;
}
