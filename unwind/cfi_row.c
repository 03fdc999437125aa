#include "unwind/cfi_row.h"

#include <dwarf.h>

#define MAX_REMEMBERED 1024

/* Three instructions have their first operand in these bits of the opcode. */
#define OPERAND_MASK 0x3f

struct machine {
	const struct frame_table *table;
	struct cursor program; /* failed after any damage */
	uint64_t location;
	struct cfi_row *row;
	const struct cfi_row *initial; /* what the CIE has made; NULL while that runs */
	VECTOR(struct cfi_row) remembered;
	bool lacks_memory;
};

static uint64_t take_unsigned(struct machine *m)
{
	return cursor_varint(&m->program);
}

static uint64_t take_signed(struct machine *m)
{
	return cursor_sleb(&m->program);
}

static uint64_t scaled(const struct machine *m, uint64_t factored)
{
	return factored * m->table->cie.data_alignment_factor;
}

static struct place make_place(enum place_kind kind, uint8_t base, uint64_t offset)
{
	if ((int64_t)offset != (int32_t)offset)
		return (struct place){ .kind = PLACE_UNKNOWN };
	return (struct place){ .kind = kind, .base = base, .offset = (int32_t)offset };
}

static struct place make_sum(uint64_t number, uint64_t offset)
{
	if (number >= ARCH_REGISTER_COUNT)
		return (struct place){ .kind = PLACE_UNKNOWN };
	return make_place(PLACE_SUM, number, offset);
}

static struct place take_expression(struct machine *m, enum place_kind kind)
{
	uint64_t size = take_unsigned(m);
	const uint8_t *bytes = cursor_bytes(&m->program, size);

	if (!size || size > UINT16_MAX)
		return (struct place){ .kind = PLACE_UNKNOWN };
	return (struct place){ .kind = kind, .expression_size = size, .expression = bytes };
}

static void set_state(struct machine *m, uint64_t number, enum cfi_column_state state)
{
	if (number < ARCH_REGISTER_COUNT)
		m->row->states[number] = state;
}

static void move(struct machine *m, uint64_t number, struct place place)
{
	if (number < ARCH_REGISTER_COUNT)
		m->row->places[number] = place;
	set_state(m, number, COLUMN_MOVED);
}

static void move_by_cfa(struct machine *m, uint64_t number, enum place_kind kind, uint64_t factored)
{
	move(m, number, make_place(kind, PLACE_CFA, scaled(m, factored)));
}

static void restore(struct machine *m, uint64_t number)
{
	m->program.failed |= !m->initial;
	if (m->initial && number < ARCH_REGISTER_COUNT) {
		m->row->states[number] = m->initial->states[number];
		m->row->places[number] = m->initial->places[number];
	}
}

/* Only a CFA that is a sum has a register and an offset to change. */
static void change_cfa(struct machine *m, uint64_t number, uint64_t offset)
{
	m->row->cfa = m->row->cfa.kind == PLACE_SUM ? make_sum(number, offset)
						    : (struct place){ .kind = PLACE_UNKNOWN };
}

/* Runs an instruction whose first operand, a register's @number, has been read. */
static void run_for_register(struct machine *m, uint8_t opcode, uint64_t number)
{
	switch (opcode) {
	case DW_CFA_offset_extended:
		return move_by_cfa(m, number, PLACE_AT, take_unsigned(m));
	case DW_CFA_offset_extended_sf:
		return move_by_cfa(m, number, PLACE_AT, take_signed(m));
	case DW_CFA_GNU_negative_offset_extended:
		return move_by_cfa(m, number, PLACE_AT, -take_unsigned(m));
	case DW_CFA_val_offset:
		return move_by_cfa(m, number, PLACE_SUM, take_unsigned(m));
	case DW_CFA_val_offset_sf:
		return move_by_cfa(m, number, PLACE_SUM, take_signed(m));
	case DW_CFA_register:
		return move(m, number, make_sum(take_unsigned(m), 0));
	case DW_CFA_expression:
		return move(m, number, take_expression(m, PLACE_AT_EXPRESSION));
	case DW_CFA_val_expression:
		return move(m, number, take_expression(m, PLACE_EXPRESSION));
	case DW_CFA_undefined:
		return set_state(m, number, COLUMN_UNDEFINED);
	case DW_CFA_same_value:
		return set_state(m, number, COLUMN_SAME);
	case DW_CFA_restore_extended:
		return restore(m, number);
	case DW_CFA_def_cfa_register:
		return change_cfa(m, number, m->row->cfa.offset);
	case DW_CFA_def_cfa:
		m->row->cfa = make_sum(number, take_unsigned(m));
		break;
	case DW_CFA_def_cfa_sf:
		m->row->cfa = make_sum(number, scaled(m, take_signed(m)));
		break;
	default:
		m->program.failed = true;
	}
}

static void advance(struct machine *m, uint64_t factored)
{
	m->location += factored * m->table->cie.code_alignment_factor;
}

static void remember(struct machine *m)
{
	m->lacks_memory = !vector_push(&m->remembered, *m->row);
	m->program.failed |= m->lacks_memory || m->remembered.count > MAX_REMEMBERED;
}

static void recall(struct machine *m)
{
	if (m->remembered.count)
		*m->row = m->remembered.items[--m->remembered.count];
	else
		m->program.failed = true;
}

static void run_instruction(struct machine *m, uint8_t opcode)
{
	switch (opcode) {
	case DW_CFA_advance_loc ... DW_CFA_advance_loc + OPERAND_MASK:
		return advance(m, opcode & OPERAND_MASK);
	case DW_CFA_offset ... DW_CFA_offset + OPERAND_MASK:
		return move_by_cfa(m, opcode & OPERAND_MASK, PLACE_AT, take_unsigned(m));
	case DW_CFA_restore ... DW_CFA_restore + OPERAND_MASK:
		return restore(m, opcode & OPERAND_MASK);
	case DW_CFA_advance_loc1:
		return advance(m, cursor_u8(&m->program));
	case DW_CFA_advance_loc2:
		return advance(m, cursor_u16(&m->program));
	case DW_CFA_advance_loc4:
		return advance(m, cursor_u32(&m->program));
	case DW_CFA_def_cfa_offset:
		return change_cfa(m, m->row->cfa.base, take_unsigned(m));
	case DW_CFA_def_cfa_offset_sf:
		return change_cfa(m, m->row->cfa.base, scaled(m, take_signed(m)));
	case DW_CFA_remember_state:
		return remember(m);
	case DW_CFA_restore_state:
		return recall(m);
	case DW_CFA_def_cfa_expression:
		m->row->cfa = take_expression(m, PLACE_EXPRESSION);
		break;
	case DW_CFA_set_loc:
		m->location = frame_table_address(m->table, &m->program);
		m->program.failed |= !m->location;
		break;
	case DW_CFA_GNU_args_size:
		take_unsigned(m);
		break;
	case DW_CFA_AARCH64_negate_ra_state: /* every return address has its signature taken off */
	case DW_CFA_nop:
		break;
	default:
		run_for_register(m, opcode, take_unsigned(m));
	}
}

/* Stops where a row begins after @address. Returns false if the instructions are damaged. */
static bool run(struct machine *m, struct cursor program, uint64_t address)
{
	m->program = program;
	m->remembered.count = 0;
	while (cursor_left(&m->program) && m->location <= address)
		run_instruction(m, cursor_u8(&m->program));
	return !m->program.failed;
}

static bool run_cie(struct machine *m)
{
	const uint8_t *start = m->table->cie.initial_instructions;
	const uint8_t *end = m->table->cie.initial_instructions_end;

	return start <= end && run(m, cursor_over(start, end - start), 0) && !m->location;
}

struct error *cfi_row_find(struct cfi_table *table, uint64_t address, struct cfi_row *row,
			   bool *found)
{
	struct cfi_row initial = { 0 };
	struct machine m = { &table->entries, .row = &initial };
	struct fde fde;

	*found = cfi_table_find(table, address, &fde) && run_cie(&m);
	if (*found) {
		*row = initial;
		m.row = row;
		m.initial = &initial;
		m.location = fde.start;
		*found = run(&m, fde.instructions, address);
		row->end = m.location > address ? m.location : fde.start + fde.size;
	}
	vector_deinit(&m.remembered);
	TRY_ALLOC(!m.lacks_memory);
	return NULL;
}
