#include "runtimes/v8/prologue.h"

#include "unwind/analysis/epilogue.h"

/* Generated functions start at multiples of this, after some padding. */
#define FUNCTION_ALIGNMENT 32

static bool only_sets_constant(const struct instruction *instruction, const struct abi *abi)
{
	const struct effect *effect = instruction->effects;

	return instruction->flow == FLOW_NEXT && instruction->effect_count == 1 &&
	       effect->kind == EFFECT_SUM && effect->base == NO_REGISTER &&
	       effect->index == NO_REGISTER && effect->reg != abi->frame_pointer;
}

bool v8_precedes_prologue(struct code_reader *reader, const struct location *at)
{
	uint64_t address = at->address / FUNCTION_ALIGNMENT * FUNCTION_ALIGNMENT;
	struct instruction instruction;
	bool has_arrived = false, is_ordinary = true;

	if (at->is_return || reader->code->image || !reader->abi->pushed_by_call ||
	    !code_reader_decode(reader, address - 2, &instruction) || instruction.flow != FLOW_TRAP)
		return false;
	for (; code_reader_decode(reader, address, &instruction); address += instruction.size) {
		has_arrived |= address == at->address;
		if (!only_sets_constant(&instruction, reader->abi))
			return has_arrived && !is_ordinary && instruction.flow == FLOW_CALL;
		/* No ordinary call has arguments in these registers. */
		is_ordinary &= !(reader->abi->callee_saved & BIT(instruction.effects[0].reg));
	}
	return false;
}

bool v8_leave_prologue(const struct path *path, const struct abi *abi, struct rule *rule)
{
	struct value sp = path_sp(path, abi), fp = path->state.registers[abi->frame_pointer];
	struct value cfa = value_plus(fp, abi->word_size);

	if (!abi->pushed_by_call || path->doubt != DOUBT_NONE || !value_is_sum(fp) ||
	    fp.origin != abi->stack_pointer || !value_is_related(fp, sp) || fp.offset < sp.offset)
		return false;
	rule_init(rule, FOUND_BY_ANALYSIS);
	rule->frames_caller = true;
	rule->cfa = epilogue_place_of(cfa, value_of(ORIGIN_ZERO));
	rule->lost_registers = abi->callee_saved & ~BIT(abi->frame_pointer);
	if (cfa.offset >= 0)
		rule->return_address =
			epilogue_place_of(path->state.registers[abi->program_counter], cfa);
	return true;
}
