#include "runtimes/art/dex_pc.h"

#include "core/cursor.h"
#include "unwind/rule.h"

/* DW_OP_const4u "DEX1", DW_OP_drop, and DW_OP_bregx, whose operands follow. */
#define MARK "\014DEX1\023\222"

/* Gives the register and the offset whose sum is the dex pc. */
static bool find_mark(const struct rule *rule, uint64_t *number, int64_t *offset)
{
	for (unsigned i = 0; i < rule->saved_count; i++) {
		const struct place *place = &rule->saved[i].place;
		struct cursor ops = cursor_over(place->expression, place->expression_size);

		if (place->kind != PLACE_EXPRESSION || !cursor_accept_text(&ops, MARK))
			continue;
		*number = cursor_varint(&ops);
		*offset = cursor_sleb(&ops);
		if (!ops.failed && !cursor_left(&ops) && *number < ARCH_REGISTER_COUNT)
			return true;
	}
	return false;
}

bool dex_pc_is_given(const struct rule *rule)
{
	return find_mark(rule, &(uint64_t){ 0 }, &(int64_t){ 0 });
}

bool dex_pc_find(const struct hook_frame *frame, struct dex_pc *pc)
{
	const struct rule *rule = frame->rule;
	uint64_t number;
	int64_t offset;

	/* The mark lasts through the epilogue, where the register is the caller's again. */
	if (!find_mark(rule, &number, &offset) || !rule_saves(rule, number))
		return false;
	pc->address = frame->known_registers & BIT(number) ? frame->registers[number] + offset : 0;
	/*
	 * The switch interpreter is C++, and has its mark in a small wrapper, which saves just that
	 * register. mterp and nterp are assembly, which keeps much more in registers.
	 */
	pc->is_exact = rule->saved_count > 2;
	return true;
}
