/* Conditions, and the idioms that take several instructions. operation.h has each one alone. */
#include "unwind/arm/decoder.h"

#include "modules/arm_plt.h"
#include "unwind/arm/listing.h"
#include "unwind/arm/patterns.h"
#include "unwind/arm/pools.h"

/* In instructions: how far back each idiom is looked for. */
#define ARGUMENTS_TO_PUSH 6
#define LABEL_TO_JUMP 6
#define RESTORE_TO_JUMP 40

/* A conditional epilogue has at most so many. */
#define MAX_CONDITIONAL_RUN 4

#define ARGUMENT_REGISTERS 0x000f

#define A32_MOV_LR_PC 0x01a0e00f

/* Constants are signed, as the offsets are that they mostly stand for. */
static void load_literal(struct code_reader *reader, struct arm_operation *operation)
{
	struct instruction *to = &operation->instruction;
	uint8_t reg = operation->literal_register;
	int32_t value;

	if (!operation->literal_size || reg == NO_REGISTER ||
	    code_reader_read(reader, operation->literal, &value, sizeof(value)) < sizeof(value))
		return;
	to->clobbered &= ~BIT(reg);
	arm_add_constant(operation, reg, NO_REGISTER, value);
	if (reg == ARM_PC) /* a veneer */
		to->target = (uint32_t)value;
}

/* The list of a PUSH, or 0. */
static uint16_t pushed_registers(const struct instruction *instruction)
{
	const struct effect *store = &instruction->effects[0], *move = &instruction->effects[1];

	if (instruction->effect_count != 2 || move->kind != EFFECT_SUM || move->reg != ARM_SP ||
	    move->offset >= 0)
		return 0;
	if (store->kind == EFFECT_STORE)
		return BIT(store->reg);
	return store->kind == EFFECT_STORE_MANY ? store->registers : 0;
}

/* A function with variable arguments makes room for those in registers before it saves any. */
static bool may_begin_function(struct code_reader *reader, struct arm_operation operation)
{
	uint16_t pushed = pushed_registers(&operation.instruction);

	if (!arm_bit(pushed, ARM_LR) && (!arm_bit(pushed, 3) || pushed & ~ARGUMENT_REGISTERS))
		return false;
	for (int i = 0; i < ARGUMENTS_TO_PUSH && arm_listing_previous(reader, &operation) &&
			!arm_listing_ends_run(&operation);
	     i++) {
		if (arm_operation_writes(&operation, ARM_SP))
			return false;
	}
	return true;
}

/* longjmp and an exception's landing load all of r4 to r11 from some structure, and then leave. */
static bool enters_handler(struct code_reader *reader, struct arm_operation operation)
{
	int count = 0;

	do {
		const struct effect *load = &operation.instruction.effects[0];

		if (operation.instruction.effect_count && load->kind == EFFECT_LOAD_MANY &&
		    load->registers & ARM_CALLEE_SAVED) {
			if (load->base == ARM_SP || load->base == ARM_R11)
				return false;
			if ((load->registers & ARM_CALLEE_SAVED) == ARM_CALLEE_SAVED)
				return true;
		}
	} while (count++ < RESTORE_TO_JUMP && arm_listing_previous(reader, &operation) &&
		 !arm_listing_ends_run(&operation));
	return false;
}

/* The first entry of the PLT pushes the link register, and the resolver returns to that. */
static void enter_resolver(struct arm_operation *operation)
{
	operation->instruction = (struct instruction){ ARM_WORD };
	arm_access(operation, (struct arm_access){ ARM_PC, .base = ARM_SP, .size = ARM_WORD,
						   .is_load = true, .moves_base = true,
						   .is_post_indexed = true, .offset = ARM_WORD });
}

static void find_slot(struct code_reader *reader, struct arm_operation *operation)
{
	for (unsigned back = 2 * ARM_WORD; back < ARM_PLT_SIZE; back += ARM_WORD) {
		uint8_t bytes[ARM_PLT_SIZE] = { 0 };
		struct arm_plt_stub stub;

		code_reader_read(reader, operation->address - back, bytes, sizeof(bytes));
		if (arm_plt_decode(bytes, operation->address - back, &stub) &&
		    stub.jump == operation->address)
			operation->instruction.target_slot = stub.slot;
	}
}

/* The register that a jump takes its target from, or NO_REGISTER. */
static uint8_t target_register(const struct instruction *jump)
{
	return jump->effect_count == 1 && jump->effects[0].kind == EFFECT_SUM
		       ? jump->effects[0].base
		       : NO_REGISTER;
}

/* Moves @operation back to the instruction that last wrote @reg, if that runs straight into it. */
static bool find_writer(struct code_reader *reader, uint8_t reg, struct arm_operation *operation)
{
	for (int i = 0; i < LABEL_TO_JUMP && arm_listing_previous(reader, operation) &&
			!arm_listing_ends_run(operation);
	     i++) {
		if (arm_operation_writes(operation, reg))
			return true;
	}
	return false;
}

/* ORR with 1, by which gcc makes a label's address one of Thumb code. */
static bool sets_thumb_bit(const struct arm_operation *operation)
{
	return arm_is_thumb(operation->address) && arm_is(operation->bits, 0xfff0f0ff, 0xf0400001);
}

static bool is_sum_of_registers(const struct instruction *instruction)
{
	return instruction->effect_count && instruction->effects[0].kind == EFFECT_SUM &&
	       instruction->effects[0].index != NO_REGISTER;
}

/* A linker's veneer makes its target in r12, from constants and the program counter. */
static bool makes_veneer_target(const struct arm_operation *writer)
{
	const struct instruction *instruction = &writer->instruction;
	bool is_movt = arm_is_thumb(writer->address) ? arm_is(writer->bits, 0xfbf08000, 0xf2c00000)
						     : arm_is(writer->bits, 0xfff00000, 0xe3400000);

	return writer->literal_size || is_movt ||
	       (instruction->effect_count == 1 && instruction->effects[0].kind == EFFECT_SUM &&
		instruction->effects[0].offset == (int64_t)arm_pc(writer));
}

static void classify_jump(struct code_reader *reader, struct arm_operation *operation)
{
	struct instruction *jump = &operation->instruction;
	uint8_t reg = target_register(jump);
	struct arm_operation before = *operation;

	if (!arm_is_thumb(operation->address) && arm_listing_previous(reader, &before) &&
	    arm_is(before.bits, 0x0fffffff, A32_MOV_LR_PC)) {
		arm_branch(operation, FLOW_CALL, 0); /* as before ARMv5 */
		return;
	}
	before = *operation;
	if (arm_is(operation->bits, 0xff7ff000, 0xe53ef000)) { /* ldr pc, [lr, #N]! */
		enter_resolver(operation);
	} else if (reg == NO_REGISTER) {
		if (!arm_is_thumb(operation->address))
			find_slot(reader, operation);
	} else if (find_writer(reader, reg, &before)) {
		jump->is_retpoline = reg == ARM_R12 && makes_veneer_target(&before);
		jump->stays_in_function |=
			sets_thumb_bit(&before) || is_sum_of_registers(&before.instruction);
		jump->stays_in_function &= !jump->is_retpoline;
	}
}

static void add_context(struct code_reader *reader, struct arm_operation *operation)
{
	struct instruction *to = &operation->instruction;

	load_literal(reader, operation);
	if (sets_thumb_bit(operation)) { /* the analysis sets that bit by itself */
		to->clobbered = 0;
		arm_add_constant(operation, arm_register_at(operation->bits, 8),
				 arm_register_at(operation->bits, 16), 0);
	}
	if (to->flow == FLOW_JUMP && !to->target)
		classify_jump(reader, operation);
	if (to->flow == FLOW_RETURN || (to->flow == FLOW_JUMP && !to->target))
		to->enters_handler = enters_handler(reader, *operation);
	to->may_begin_function = may_begin_function(reader, *operation);
}

/* Makes @to stand for itself and then @next. */
static bool append(struct instruction *to, const struct instruction *next)
{
	struct instruction first = *to;

	if (first.effect_count + next->effect_count > INSTRUCTION_MAX_EFFECTS)
		return false;
	*to = *next;
	to->size += first.size;
	to->clobbered |= first.clobbered & ~instruction_results(next);
	memcpy(to->effects, first.effects, sizeof(first.effects));
	to->effect_count = first.effect_count;
	for (unsigned i = 0; i < next->effect_count; i++)
		instruction_add(to, next->effects[i]);
	return true;
}

/* A conditional epilogue runs as a whole or not at all, so it is made one instruction. */
static bool join_epilogue(struct code_reader *reader, struct arm_operation operation,
			  struct instruction *to)
{
	const uint8_t condition = operation.condition;

	for (int i = 1; i < MAX_CONDITIONAL_RUN && to->flow == FLOW_NEXT; i++) {
		if (!arm_listing_next(reader, &operation) || operation.condition != condition)
			return false;
		add_context(reader, &operation);
		if (!append(to, &operation.instruction))
			return false;
	}
	return to->flow != FLOW_NEXT;
}

static void apply_condition(struct code_reader *reader, const struct arm_operation *operation,
			    struct instruction *to)
{
	const struct instruction *alone = &operation->instruction;

	if (to->flow == FLOW_JUMP && to->target)
		to->flow = FLOW_BRANCH;
	else if (to->flow != FLOW_NEXT ||
		 (arm_operation_writes(operation, ARM_SP) && join_epilogue(reader, *operation, to)))
		to->is_conditional = true;
	else
		*to = (struct instruction){ alone->size, .clobbered = alone->clobbered |
								      instruction_results(alone) };
}

static bool decode(struct code_reader *reader, uint64_t address, struct instruction *to)
{
	struct arm_operation operation;

	if (!arm_listing_read(reader, address, &operation))
		return false;
	if (arm_pools_hold(reader, address)) {
		*to = (struct instruction){ arm_is_thumb(address) ? ARM_HALFWORD : ARM_WORD,
					    FLOW_TRAP, .is_padding = true };
		return true;
	}
	add_context(reader, &operation);
	*to = operation.instruction;
	if (operation.condition != ARM_ALWAYS)
		apply_condition(reader, &operation, to);
	return true;
}

static const struct instruction plain_return = {
	.size = ARM_WORD,
	.flow = FLOW_RETURN,
	.effect_count = 1,
	.effects = { { EFFECT_SUM, ARM_PC, ARM_LR, NO_REGISTER } },
};

const struct instruction_set decoder_arm = {
	.decode = decode,
	.recognise = arm_recognise_pattern,
	.scratch_bases = ARGUMENT_REGISTERS | BIT(ARM_R12),
	.handler_register = NO_REGISTER,
	.saves_only_link_without_return = true,
	.plain_return = &plain_return,
	.call_sizes = { ARM_WORD },
};
