#include "runtimes/art/dex_pc.h"

#include <dwarf.h>

#include "unwind/rule.h"

#define MARK 0x31584544 /* "DEX1" */
#define MARKED_OP_COUNT 3

/* Gives the op that computes the dex pc, or NULL. libdw has put the CFA before the mark. */
static const Dwarf_Op *find_marked_op(const struct place *place)
{
	const Dwarf_Op *ops;

	if (place->kind != PLACE_EXPRESSION || place->op_count < MARKED_OP_COUNT)
		return NULL;
	ops = place->ops + place->op_count - MARKED_OP_COUNT;
	if (ops[0].atom != DW_OP_const4u || ops[0].number != MARK || ops[1].atom != DW_OP_drop ||
	    ops[2].atom != DW_OP_bregx || ops[2].number >= ARCH_REGISTER_COUNT)
		return NULL;
	return &ops[2];
}

static const Dwarf_Op *find_in_rule(const struct rule *rule)
{
	const Dwarf_Op *op = NULL;

	for (unsigned i = 0; !op && i < rule->saved_count; i++)
		op = find_marked_op(&rule->saved[i].place);
	return op;
}

bool dex_pc_is_given(const struct rule *rule)
{
	return find_in_rule(rule);
}

bool dex_pc_find(const struct hook_frame *frame, struct dex_pc *pc)
{
	const struct rule *rule = frame->rule;
	const Dwarf_Op *op = find_in_rule(rule);

	/* The mark lasts through the epilogue, where the register is the caller's again. */
	if (!op || !rule_saves(rule, op->number))
		return false;
	pc->address = frame->known_registers & BIT(op->number)
			      ? frame->registers[op->number] + op->number2
			      : 0;
	/*
	 * The switch interpreter is C++, and has its mark in a small wrapper, which saves just that
	 * register. mterp and nterp are assembly, which keeps much more in registers.
	 */
	pc->is_exact = rule->saved_count > 2;
	return true;
}
