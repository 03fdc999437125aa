#include "unwind/arm/operation.h"

void arm_operation_decode(uint64_t address, uint32_t memory, struct arm_operation *operation)
{
	struct instruction *instruction = &operation->instruction;

	*operation =
		(struct arm_operation){ address, memory, ARM_ALWAYS, .instruction.size = ARM_WORD };
	if (!arm_is_thumb(address)) {
		a32_translate(operation);
	} else {
		operation->bits = t32_is_wide(memory) ? arm_rotate(memory, 16) : (uint16_t)memory;
		instruction->size = t32_is_wide(memory) ? ARM_WORD : ARM_HALFWORD;
		t32_translate(operation);
	}
	/* Zeros are an instruction that does nothing, but they are only ever found in gaps. */
	if (!operation->bits)
		*instruction =
			(struct instruction){ instruction->size, FLOW_TRAP, .is_padding = true };
	if (instruction->flow == FLOW_NEXT && arm_operation_writes(operation, ARM_PC))
		instruction->flow = FLOW_JUMP;
}

bool arm_operation_writes(const struct arm_operation *operation, uint8_t number)
{
	const struct instruction *instruction = &operation->instruction;

	return (instruction->clobbered | instruction_results(instruction)) & BIT(number);
}

void arm_clobber(struct arm_operation *to, uint8_t reg)
{
	to->instruction.clobbered |= BIT(reg);
}

void arm_clobber_unless_pc(struct arm_operation *to, uint8_t reg)
{
	if (reg != ARM_PC)
		arm_clobber(to, reg);
}

static void emit(struct arm_operation *to, enum effect_kind kind, uint8_t reg, uint8_t base,
		 int64_t offset)
{
	instruction_add(&to->instruction,
			(struct effect){ kind, reg, base, NO_REGISTER, .is_link = reg == ARM_LR,
					 .offset = offset });
}

void arm_add_constant(struct arm_operation *to, uint8_t reg, uint8_t base, int64_t constant)
{
	if (base == ARM_PC)
		emit(to, EFFECT_SUM, reg, NO_REGISTER, (int64_t)arm_aligned_pc(to) + constant);
	else
		emit(to, EFFECT_SUM, reg, base, constant);
	if (reg == ARM_PC && base == ARM_LR)
		to->instruction.flow = FLOW_RETURN;
}

void arm_move(struct arm_operation *to, uint8_t reg, uint8_t source)
{
	arm_add_constant(to, reg, source, source == ARM_PC ? (int64_t)(arm_pc(to) % ARM_WORD) : 0);
	/* A tail call is made with BX, which can change the set of instructions. */
	to->instruction.stays_in_function = reg == ARM_PC && source != ARM_LR;
}

void arm_add_registers(struct arm_operation *to, uint8_t reg, uint8_t base, uint8_t index)
{
	if (base == ARM_PC || index == ARM_PC)
		emit(to, EFFECT_SUM, reg, base == ARM_PC ? index : base, (int64_t)arm_pc(to));
	else
		instruction_add(&to->instruction, (struct effect){ EFFECT_SUM, reg, base, index });
	to->instruction.stays_in_function = reg == ARM_PC;
}

void arm_compare(struct arm_operation *to, uint32_t constant)
{
	emit(to, EFFECT_LIMIT, NO_REGISTER, NO_REGISTER, (int64_t)constant + 1);
}

void arm_look_up(struct arm_operation *to, uint8_t reg, uint8_t base)
{
	struct effect effect = { EFFECT_LOOKUP, reg, base, NO_REGISTER, .size = ARM_WORD };

	if (base == ARM_PC) {
		effect.base = NO_REGISTER;
		effect.offset = (int64_t)arm_pc(to);
	}
	instruction_add(&to->instruction, effect);
	to->instruction.stays_in_function = reg == ARM_PC;
}

void arm_index(struct arm_operation *to, uint8_t reg, uint8_t base)
{
	arm_look_up(to, reg, base);
	to->instruction.effects[0].size = 0;
}

void arm_jump_by_table(struct arm_operation *to, uint64_t table, uint8_t entry_size, uint8_t shift,
		       uint64_t origin)
{
	struct instruction *jump = &to->instruction;

	instruction_add(jump, (struct effect){ EFFECT_LOOKUP, ARM_PC, NO_REGISTER, NO_REGISTER,
					       .size = entry_size, .offset = (int64_t)table });
	instruction_add(jump, (struct effect){ EFFECT_SCALE, ARM_PC, NO_REGISTER, ARM_PC,
					       .shift = shift, .is_unsigned = true });
	emit(to, EFFECT_SUM, ARM_PC, ARM_PC, (int64_t)origin);
	jump->stays_in_function = true;
}

void arm_branch(struct arm_operation *to, enum flow flow, uint64_t target)
{
	to->instruction.flow = flow;
	to->instruction.target = (uint32_t)target;
	if (flow == FLOW_CALL)
		arm_clobber(to, ARM_LR);
}

void arm_branch_to_register(struct arm_operation *to, uint8_t reg, bool is_call)
{
	if (reg == ARM_PC) { /* a veneer goes from Thumb to the ARM code after it */
		arm_branch(to, FLOW_JUMP, arm_aligned_pc(to));
		return;
	}
	arm_add_constant(to, ARM_PC, reg, 0);
	if (is_call)
		arm_branch(to, FLOW_CALL, 0);
}

static void note_literal(struct arm_operation *to, int32_t offset, uint8_t size, uint8_t reg)
{
	to->literal = arm_aligned_pc(to) + offset;
	to->literal_size = size;
	to->literal_register = reg;
}

static void access_register(struct arm_operation *to, const struct arm_access *access, uint8_t reg,
			    int32_t offset)
{
	if (access->size >= ARM_WORD && access->base != ARM_PC)
		emit(to, access->is_load ? EFFECT_LOAD : EFFECT_STORE, reg, access->base, offset);
	else if (access->is_load)
		arm_clobber(to, reg);
}

void arm_access(struct arm_operation *to, struct arm_access access)
{
	int32_t offset = access.is_post_indexed ? 0 : access.offset;
	bool is_pair = access.size > ARM_WORD, loads_base = access.reg == access.base;

	if (access.base == ARM_PC && access.is_load)
		note_literal(to, offset, access.size,
			     access.size == ARM_WORD ? access.reg : NO_REGISTER);
	/* The base is loaded last, since both addresses come from it. */
	if (is_pair && loads_base)
		access_register(to, &access, access.second, offset + ARM_WORD);
	access_register(to, &access, access.reg, offset);
	if (is_pair && !loads_base)
		access_register(to, &access, access.second, offset + ARM_WORD);
	if (access.moves_base && access.base != ARM_PC)
		emit(to, EFFECT_SUM, access.base, access.base, access.offset);
	if (access.is_load && access.reg == ARM_PC && access.base == ARM_SP && access.moves_base)
		to->instruction.flow = FLOW_RETURN;
}

void arm_access_many(struct arm_operation *to, uint32_t bits)
{
	bool is_before = arm_bit(bits, 24), rises = arm_bit(bits, 23), is_load = arm_bit(bits, 20);
	uint8_t base = arm_register_at(bits, 16);
	uint16_t list = bits;
	int32_t size = ARM_WORD * __builtin_popcount(list);
	int32_t lowest = (rises ? 0 : -size) + (is_before == rises ? ARM_WORD : 0);

	instruction_add(&to->instruction,
			(struct effect){ is_load ? EFFECT_LOAD_MANY : EFFECT_STORE_MANY,
					 NO_REGISTER, base, NO_REGISTER, .registers = list,
					 .offset = lowest });
	if (arm_bit(bits, 21) && !(is_load && arm_bit(list, base)))
		emit(to, EFFECT_SUM, base, base, rises ? size : -size);
	if (is_load && arm_bit(list, ARM_PC) && (base == ARM_SP || base == ARM_R11))
		to->instruction.flow = FLOW_RETURN;
}

/* VPUSH and VPOP are among the loads and stores. */
void arm_use_coprocessor(struct arm_operation *to, uint32_t bits)
{
	int32_t offset = (int32_t)arm_field(bits, 0, 8) * (arm_bit(bits, 23) ? 4 : -4);
	uint8_t base = arm_register_at(bits, 16);

	if (arm_is(bits, 0x0ff00000, 0x0c500000)) { /* to two general registers */
		arm_clobber_unless_pc(to, arm_register_at(bits, 12));
		arm_clobber_unless_pc(to, base);
	} else if (arm_is(bits, 0x0f100010, 0x0e100010)) { /* to one */
		arm_clobber_unless_pc(to, arm_register_at(bits, 12));
	} else if (arm_is(bits, 0x0f3f0000, 0x0d1f0000)) { /* VLDR */
		note_literal(to, offset, arm_bit(bits, 8) ? 2 * ARM_WORD : ARM_WORD, NO_REGISTER);
	} else if (arm_is(bits, 0x0e200000, 0x0c200000) && base != ARM_PC) {
		emit(to, EFFECT_SUM, base, base, offset);
	}
}

/* VLD1 and its like move their base, unless the lowest field is 15. */
void arm_access_vectors(struct arm_operation *to, uint32_t bits)
{
	if (arm_register_at(bits, 0) != ARM_PC)
		arm_clobber_unless_pc(to, arm_register_at(bits, 16));
}
