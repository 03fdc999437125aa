#include "modules/cfi_guard.h"

#include <dwarf.h>

/* Compilers stay below these. ARM's last floating-point register is 287. */
#define MAX_REGISTER 319
#define MAX_REMEMBERED 1024

#define PRIMARY_MASK 0xc0

/*
 * The operands of each instruction: r is a register that gets a rule, n another number, b a block,
 * p a pointer, and a digit is so many bytes.
 */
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

static void take_operand(const struct frame_table *table, struct cursor *program, char kind)
{
	if (kind == 'p')
		frame_table_number(table, program, table->encoding);
	else if (kind == 'b')
		cursor_skip(program, cursor_varint(program));
	else if (kind != 'r' && kind != 'n')
		cursor_skip(program, kind - '0');
	else if (cursor_varint(program) > MAX_REGISTER && kind == 'r')
		program->failed = true;
}

static bool is_harmless(const struct frame_table *table, struct cursor program)
{
	unsigned remembered = 0;

	while (cursor_left(&program) && remembered <= MAX_REMEMBERED) {
		uint8_t opcode = cursor_u8(&program);
		const char *kinds = opcode < ARRAY_SIZE(operands) ? operands[opcode] : NULL;

		if ((opcode & PRIMARY_MASK) == DW_CFA_offset)
			kinds = "n";
		while (kinds && *kinds)
			take_operand(table, &program, *kinds++);
		remembered += opcode == DW_CFA_remember_state;
		remembered -= opcode == DW_CFA_restore_state && remembered;
	}
	return !program.failed && remembered <= MAX_REMEMBERED;
}

static bool is_harmless_fde(const struct frame_table *table, const struct fde *fde)
{
	const uint8_t *start = table->cie.initial_instructions;
	const uint8_t *end = table->cie.initial_instructions_end;

	return is_harmless(table, fde->instructions) && start <= end &&
	       is_harmless(table, cursor_over(start, end - start));
}

bool cfi_guard_allows_all(struct frame_table table)
{
	enum frame_entry entry;
	struct fde fde;

	for (uint64_t offset = 0;
	     (entry = frame_table_read(&table, &offset, &fde)) != FRAME_TABLE_END;) {
		if (entry == FRAME_TABLE_FDE && !is_harmless_fde(&table, &fde))
			return false;
	}
	return true;
}

/* It halves as libdw does, so that both come to the same entry even if the index is not sorted. */
bool cfi_guard_search(const struct section *index, uint64_t address, uint64_t *number)
{
	uint64_t count = frame_index_count(index), low = 0, high = count;

	while (low < high) {
		*number = (low + high) / 2;
		if (address < frame_index_function(index, *number)) {
			high = *number;
			continue;
		}
		low = *number + 1;
		if (low == count || address < frame_index_function(index, low))
			return true;
	}
	return false;
}

bool cfi_guard_allows(struct frame_table *table, const struct section *index, uint64_t number)
{
	struct fde fde;

	return frame_index_read(index, number, table, &fde) && is_harmless_fde(table, &fde);
}
