/* The ARM instructions, in the order of the manual's chapter A5. */
#include "unwind/arm/operation.h"

#define NOP 0xe320f000
#define OLD_NOP 0xe1a00000 /* mov r0, r0 */

enum opcode {
	OPCODE_SUB = 2,
	OPCODE_ADD = 4,
	OPCODE_TST = 8,
	OPCODE_CMP = 10,
	OPCODE_CMN = 11,
	OPCODE_MOV = 13,
};

static uint8_t rn(uint32_t bits)
{
	return arm_register_at(bits, 16);
}

static uint8_t rd(uint32_t bits)
{
	return arm_register_at(bits, 12);
}

static uint8_t rm(uint32_t bits)
{
	return arm_register_at(bits, 0);
}

/* Whether the last operand is a register, shifted left by @count. */
static bool is_shifted_by(uint32_t bits, unsigned count)
{
	return arm_field(bits, 4, 8) == count << 3;
}

static void compute_with_constant(struct arm_operation *to, uint32_t bits)
{
	int32_t constant = (int32_t)arm_rotate(arm_field(bits, 0, 8), 2 * arm_field(bits, 8, 4));
	enum opcode opcode = arm_field(bits, 21, 4);
	bool is_movt = arm_is(bits, 0x0ff00000, 0x03400000);

	if (arm_is(bits, 0x0ff00000, 0x03000000)) /* MOVW */
		arm_add_constant(to, rd(bits), NO_REGISTER,
				 rn(bits) << 12 | arm_field(bits, 0, 12));
	else if (opcode == OPCODE_MOV)
		arm_add_constant(to, rd(bits), NO_REGISTER, constant);
	else if (opcode == OPCODE_ADD || opcode == OPCODE_SUB)
		arm_add_constant(to, rd(bits), rn(bits),
				 opcode == OPCODE_ADD ? constant : -(int64_t)constant);
	else if (opcode == OPCODE_CMP && !is_movt)
		arm_compare(to, constant);
	else if (opcode < OPCODE_TST || opcode > OPCODE_CMN || is_movt)
		arm_clobber(to, rd(bits));
}

static void compute_with_registers(struct arm_operation *to, uint32_t bits)
{
	enum opcode opcode = arm_field(bits, 21, 4);

	if (opcode == OPCODE_MOV && is_shifted_by(bits, 0))
		arm_move(to, rd(bits), rm(bits));
	else if (opcode == OPCODE_ADD && is_shifted_by(bits, 0))
		arm_add_registers(to, rd(bits), rn(bits), rm(bits));
	else if (arm_is(bits, 0x0ffffff0,
			0x008ff100)) /* into a run of branches, one for each case */
		arm_jump_by_table(to, arm_pc(to), 0, 2, arm_pc(to));
	else if (opcode == OPCODE_ADD && is_shifted_by(bits, 2))
		arm_index(to, rd(bits), rn(bits));
	else if (opcode < OPCODE_TST || opcode > OPCODE_CMN)
		arm_clobber(to, rd(bits));
	to->instruction.stays_in_function |= opcode == OPCODE_ADD && rd(bits) == ARM_PC;
}

/* A product goes to the field that is elsewhere the first operand's, and a long one to both. */
static void multiply(struct arm_operation *to, uint32_t bits, bool is_long)
{
	arm_clobber_unless_pc(to, rn(bits));
	if (is_long)
		arm_clobber_unless_pc(to, rd(bits));
}

static void translate_miscellaneous(struct arm_operation *to, uint32_t bits)
{
	if (arm_is(bits, 0x0fffffd0, 0x012fff10))
		arm_branch_to_register(to, rm(bits), arm_bit(bits, 5));
	else if (arm_is(bits, 0x0ff000f0, 0x01200070)) /* BKPT */
		to->instruction.flow = FLOW_TRAP;
	else if (arm_bit(bits, 7))
		multiply(to, bits, arm_field(bits, 21, 2) == 2);
	else
		arm_clobber_unless_pc(to, rd(bits));
}

static struct arm_access access_of(uint32_t bits, uint8_t size, uint32_t distance)
{
	return (struct arm_access){
		.reg = rd(bits),
		.second = (rd(bits) + 1) % (ARM_PC + 1),
		.base = rn(bits),
		.size = size,
		.is_load = arm_bit(bits, 20),
		.moves_base = !arm_bit(bits, 24) || arm_bit(bits, 21),
		.is_post_indexed = !arm_bit(bits, 24),
		.offset = arm_bit(bits, 23) ? (int32_t)distance : -(int32_t)distance,
	};
}

static void access_by_register(struct arm_operation *to, struct arm_access access)
{
	if (access.is_load)
		arm_clobber(to, access.reg);
	if (access.is_load && access.size > ARM_WORD)
		arm_clobber(to, access.second);
	if (access.moves_base)
		arm_clobber(to, access.base);
}

/* Halfwords, signed bytes and pairs. */
static void access_other_sizes(struct arm_operation *to, uint32_t bits)
{
	bool is_pair = !arm_bit(bits, 20) && arm_bit(bits, 6);
	struct arm_access access = access_of(bits, is_pair ? 2 * ARM_WORD : ARM_HALFWORD,
					     arm_field(bits, 8, 4) << 4 | arm_field(bits, 0, 4));

	access.is_load |= is_pair && !arm_bit(bits, 5);
	if (arm_bit(bits, 22))
		arm_access(to, access);
	else
		access_by_register(to, access);
}

static void access_word_or_byte(struct arm_operation *to, uint32_t bits)
{
	struct arm_access access =
		access_of(bits, arm_bit(bits, 22) ? 1 : ARM_WORD, arm_field(bits, 0, 12));

	if (!arm_bit(bits, 25))
		arm_access(to, access);
	else if (arm_is(bits, 0x0ff00000, 0x07900000) && is_shifted_by(bits, 2))
		arm_look_up(to, rd(bits), rn(bits));
	else
		access_by_register(to, access);
}

static void access_exclusively(struct arm_operation *to, uint32_t bits)
{
	arm_clobber_unless_pc(to, rd(bits));
	if (arm_field(bits, 20, 3) == 3 && rd(bits) < ARM_LR) /* LDREXD */
		arm_clobber(to, rd(bits) + 1);
}

static void translate_media(struct arm_operation *to, uint32_t bits)
{
	if (arm_is(bits, 0x0ff000f0, 0x07f000f0)) /* UDF */
		to->instruction.flow = FLOW_TRAP;
	else if (arm_is(bits, 0x0f800000, 0x07000000) || arm_is(bits, 0x0ff000e0, 0x07800000))
		multiply(to, bits, arm_field(bits, 20, 5) == 0x14);
	else
		arm_clobber_unless_pc(to, rd(bits));
}

static uint64_t branch_target(const struct arm_operation *to, uint32_t bits)
{
	return arm_pc(to) + (int64_t)arm_signed_field(bits, 0, 24) * ARM_WORD;
}

static void translate_unconditional(struct arm_operation *to, uint32_t bits)
{
	if (arm_is(bits, 0x0e000000, 0x0a000000)) /* BLX, to Thumb */
		arm_branch(to, FLOW_CALL,
			   branch_target(to, bits) + (arm_bit(bits, 24) ? ARM_HALFWORD : 0) +
				   ARM_THUMB_BIT);
	else if (arm_is(bits, 0x0f100000, 0x04000000))
		arm_access_vectors(to, bits);
	else if (arm_is(bits, 0x0f000000, 0x0f000000))
		to->instruction.flow = FLOW_TRAP;
}

void a32_translate(struct arm_operation *to)
{
	const uint32_t bits = to->bits;

	to->condition = MIN(bits >> 28, ARM_ALWAYS);
	to->instruction.is_padding = bits == NOP || bits == OLD_NOP;
	to->is_system_call = bits >> 28 <= ARM_ALWAYS && arm_is(bits, 0x0f000000, 0x0f000000);
	if (bits >> 28 > ARM_ALWAYS)
		translate_unconditional(to, bits);
	else if (to->is_system_call)
		arm_clobber(to, ARM_R0);
	else if (arm_is(bits, 0x0f0000f0, 0x00000090))
		multiply(to, bits, arm_field(bits, 22, 2));
	else if (arm_is(bits, 0x0f0000f0, 0x01000090))
		access_exclusively(to, bits);
	else if (arm_is(bits, 0x0e000090, 0x00000090))
		access_other_sizes(to, bits);
	else if (arm_is(bits, 0x0f900000, 0x01000000))
		translate_miscellaneous(to, bits);
	else if (arm_is(bits, 0x0e000000, 0x00000000))
		compute_with_registers(to, bits);
	else if (arm_is(bits, 0x0e000000, 0x02000000))
		compute_with_constant(to, bits);
	else if (arm_is(bits, 0x0e000010, 0x06000010))
		translate_media(to, bits);
	else if (arm_is(bits, 0x0c000000, 0x04000000))
		access_word_or_byte(to, bits);
	else if (arm_is(bits, 0x0e000000, 0x08000000))
		arm_access_many(to, bits);
	else if (arm_is(bits, 0x0e000000, 0x0a000000))
		arm_branch(to, arm_bit(bits, 24) ? FLOW_CALL : FLOW_JUMP, branch_target(to, bits));
	else
		arm_use_coprocessor(to, bits);
}
