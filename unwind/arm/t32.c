/* The Thumb instructions, short and then wide, in the order of the manual's chapter A6. */
#include "unwind/arm/operation.h"

#define NOP 0xbf00
#define OLD_NOP 0x46c0 /* mov r8, r8 */
#define WIDE_NOP 0xf3af8000
#define LLD_FILL 0xd4d4

/* The wide forms of LDM and STM that the short ones stand for, without their registers. */
#define WIDE_PUSH 0xe92d0000
#define WIDE_POP 0xe8bd0000
#define WIDE_STM 0xe8a00000

enum opcode {
	OPCODE_ORR = 2,
	OPCODE_ADD = 8,
	OPCODE_SUB = 13,
};

/* Most short instructions reach only r0 to r7. */
static uint8_t low_register(uint32_t bits, unsigned low)
{
	return arm_field(bits, low, 3);
}

static void branch_by(struct arm_operation *to, enum flow flow, int32_t halfwords)
{
	arm_branch(to, flow, arm_pc(to) + (int64_t)halfwords * ARM_HALFWORD + ARM_THUMB_BIT);
}

static void shift_or_add(struct arm_operation *to, uint32_t bits)
{
	uint8_t reg = low_register(bits, 0), base = low_register(bits, 3);
	int32_t last = low_register(bits, 6);

	if (arm_is(bits, 0xffc0, 0x0000)) /* MOVS */
		arm_add_constant(to, reg, base, 0);
	else if (arm_is(bits, 0xfe00, 0x1800))
		arm_add_registers(to, reg, base, last);
	else if (arm_is(bits, 0xfc00, 0x1c00))
		arm_add_constant(to, reg, base, arm_bit(bits, 9) ? -last : last);
	else
		arm_clobber(to, reg);
}

static void compute_with_byte(struct arm_operation *to, uint32_t bits)
{
	int32_t constant = (int32_t)arm_field(bits, 0, 8);
	uint8_t reg = low_register(bits, 8);

	if (arm_bit(bits, 12))
		arm_add_constant(to, reg, reg, arm_bit(bits, 11) ? -constant : constant);
	else if (arm_bit(bits, 11))
		arm_compare(to, constant);
	else
		arm_add_constant(to, reg, NO_REGISTER, constant);
}

static void compute_short(struct arm_operation *to, uint32_t bits)
{
	uint8_t reg = arm_bit(bits, 7) << 3 | low_register(bits, 0), other = arm_field(bits, 3, 4);

	if (arm_is(bits, 0xff00, 0x4400)) {
		arm_add_registers(to, reg, reg, other);
	} else if (arm_is(bits, 0xff00, 0x4600)) {
		arm_move(to, reg, other);
	} else if (arm_is(bits, 0xff00, 0x4700)) {
		arm_branch_to_register(to, other, arm_bit(bits, 7));
	} else if (bits < 0x4400 && (!arm_is(bits, 0xff00, 0x4200) || arm_is(bits, 0xc0, 0x40))) {
		arm_clobber(to, low_register(bits, 0)); /* all but TST, CMP and CMN */
	}
}

static void access_word(struct arm_operation *to, uint32_t bits, uint8_t reg, uint8_t base,
			uint32_t words)
{
	arm_access(to, (struct arm_access){ reg, .base = base, .size = ARM_WORD,
					    .is_load = arm_bit(bits, 11),
					    .offset = (int32_t)words * ARM_WORD });
}

static void access_short(struct arm_operation *to, uint32_t bits)
{
	if (bits < 0x5000 || bits >= 0x9000)
		access_word(to, bits, low_register(bits, 8), bits < 0x5000 ? ARM_PC : ARM_SP,
			    arm_field(bits, 0, 8));
	else if (arm_is(bits, 0xf000, 0x6000))
		access_word(to, bits, low_register(bits, 0), low_register(bits, 3),
			    arm_field(bits, 6, 5));
	else if (arm_bit(bits, 11) || arm_is(bits, 0xfe00, 0x5600))
		arm_clobber(to, low_register(bits, 0));
}

static void translate_miscellaneous(struct arm_operation *to, uint32_t bits)
{
	int32_t size = (int32_t)arm_field(bits, 0, 7) * ARM_WORD;

	if (arm_is(bits, 0xff00, 0xb000))
		arm_add_constant(to, ARM_SP, ARM_SP, arm_bit(bits, 7) ? -size : size);
	else if (arm_is(bits, 0xf500, 0xb100)) /* CBZ, CBNZ */
		branch_by(to, FLOW_BRANCH,
			  (int32_t)(arm_bit(bits, 9) << 5 | arm_field(bits, 3, 5)));
	else if (arm_is(bits, 0xfe00, 0xb400))
		arm_access_many(to, WIDE_PUSH | arm_bit(bits, 8) << ARM_LR | (uint8_t)bits);
	else if (arm_is(bits, 0xfe00, 0xbc00))
		arm_access_many(to, WIDE_POP | arm_bit(bits, 8) << ARM_PC | (uint8_t)bits);
	else if (arm_is(bits, 0xf700, 0xb200)) /* it extends or reverses */
		arm_clobber(to, low_register(bits, 0));
	else if (arm_is(bits, 0xff00, 0xbe00)) /* BKPT */
		to->instruction.flow = FLOW_TRAP;
}

/* UDF and SVC have the two conditions that a branch does not need. */
static void branch_short(struct arm_operation *to, uint32_t bits)
{
	if (arm_is(bits, 0xff00, 0xde00)) {
		to->instruction.flow = FLOW_TRAP;
	} else if (arm_is(bits, 0xff00, 0xdf00)) {
		to->is_system_call = true;
		arm_clobber(to, ARM_R0);
	} else {
		to->condition = arm_field(bits, 8, 4);
		branch_by(to, FLOW_JUMP, arm_signed_field(bits, 0, 8));
	}
}

static void translate_short(struct arm_operation *to, uint32_t bits)
{
	if (bits < 0x2000)
		shift_or_add(to, bits);
	else if (bits < 0x4000)
		compute_with_byte(to, bits);
	else if (bits < 0x4800)
		compute_short(to, bits);
	else if (bits < 0xa000)
		access_short(to, bits);
	else if (bits < 0xb000)
		arm_add_constant(to, low_register(bits, 8), arm_bit(bits, 11) ? ARM_SP : ARM_PC,
				 (int64_t)arm_field(bits, 0, 8) * ARM_WORD);
	else if (bits < 0xc000)
		translate_miscellaneous(to, bits);
	else if (bits < 0xd000)
		arm_access_many(to, WIDE_STM | arm_bit(bits, 11) << 20 |
					    low_register(bits, 8) << 16 | (uint8_t)bits);
	else if (bits < 0xe000)
		branch_short(to, bits);
	else
		branch_by(to, FLOW_JUMP, arm_signed_field(bits, 0, 11));
}

static uint8_t rn(uint32_t bits)
{
	return arm_register_at(bits, 16);
}

/* The register that is loaded or stored. */
static uint8_t rt(uint32_t bits)
{
	return arm_register_at(bits, 12);
}

static uint8_t rd(uint32_t bits)
{
	return arm_register_at(bits, 8);
}

static uint8_t rm(uint32_t bits)
{
	return arm_register_at(bits, 0);
}

static int32_t with_sign(uint32_t distance, bool is_added)
{
	return is_added ? (int32_t)distance : -(int32_t)distance;
}

static void access_pair_or_table(struct arm_operation *to, uint32_t bits)
{
	if (arm_bit(bits, 24) || arm_bit(bits, 21)) {
		arm_access(to, (struct arm_access){ rt(bits), rd(bits), rn(bits), 2 * ARM_WORD,
						    .is_load = arm_bit(bits, 20),
						    .moves_base = arm_bit(bits, 21),
						    .is_post_indexed = !arm_bit(bits, 24),
						    .offset = with_sign(arm_field(bits, 0, 8) * 4,
									arm_bit(bits, 23)) });
	} else if (arm_is(bits, 0xfff0ffe0, 0xe8d0f000)) { /* TBB, TBH */
		arm_jump_by_table(to, rn(bits) == ARM_PC ? arm_pc(to) : 0, 1 + arm_bit(bits, 4), 1,
				  arm_pc(to) + ARM_THUMB_BIT);
	} else if (arm_bit(bits, 20)) { /* LDREX and its like */
		arm_clobber_unless_pc(to, rt(bits));
		arm_clobber_unless_pc(to, rd(bits));
	} else {
		arm_clobber_unless_pc(to, arm_bit(bits, 23) ? rm(bits) : rd(bits));
	}
}

static void compute_with_registers(struct arm_operation *to, uint32_t bits)
{
	bool is_plain = arm_is(bits, 0x70f0, 0) && rd(bits) != ARM_PC;
	enum opcode opcode = arm_field(bits, 21, 4);

	if (is_plain && opcode == OPCODE_ORR && rn(bits) == ARM_PC) /* MOV */
		arm_add_constant(to, rd(bits), rm(bits), 0);
	else if (is_plain && opcode == OPCODE_ADD)
		arm_add_registers(to, rd(bits), rn(bits), rm(bits));
	else if (arm_is(bits, 0x01f070f0, 0x01000080)) /* ADD, with a shift by 2 */
		arm_index(to, rd(bits), rn(bits));
	else
		arm_clobber_unless_pc(to, rd(bits));
}

static uint32_t twelve_bits(uint32_t bits)
{
	return arm_bit(bits, 26) << 11 | arm_field(bits, 12, 3) << 8 | arm_field(bits, 0, 8);
}

/* Twelve bits stand for a byte that is repeated, or rotated. */
static int32_t expand_constant(uint32_t code)
{
	static const uint32_t repeats[] = { 1, 0x00010001, 0x01000100, 0x01010101 };

	if (code >> 8 < ARRAY_SIZE(repeats))
		return (int32_t)(arm_field(code, 0, 8) * repeats[code >> 8]);
	return (int32_t)arm_rotate(0x80 | arm_field(code, 0, 7), code >> 7);
}

static void compute_with_expanded_constant(struct arm_operation *to, uint32_t bits)
{
	int32_t constant = expand_constant(twelve_bits(bits));
	enum opcode opcode = arm_field(bits, 21, 4);

	if (rd(bits) == ARM_PC) {
		if (opcode == OPCODE_SUB)
			arm_compare(to, constant);
	} else if (opcode == OPCODE_ORR && rn(bits) == ARM_PC) { /* MOV */
		arm_add_constant(to, rd(bits), NO_REGISTER, constant);
	} else if (opcode == OPCODE_ADD || opcode == OPCODE_SUB) {
		arm_add_constant(to, rd(bits), rn(bits),
				 opcode == OPCODE_ADD ? constant : -(int64_t)constant);
	} else {
		arm_clobber(to, rd(bits));
	}
}

static void compute_with_plain_constant(struct arm_operation *to, uint32_t bits)
{
	if (arm_is(bits, 0x01f00000, 0) || arm_is(bits, 0x01f00000, 0x00a00000)) /* ADDW, SUBW */
		arm_add_constant(to, rd(bits), rn(bits),
				 with_sign(twelve_bits(bits), !arm_bit(bits, 23)));
	else if (arm_is(bits, 0x01f00000, 0x00400000)) /* MOVW */
		arm_add_constant(to, rd(bits), NO_REGISTER, rn(bits) << 12 | twelve_bits(bits));
	else
		arm_clobber_unless_pc(to, rd(bits));
}

static void branch_wide(struct arm_operation *to, uint32_t bits)
{
	bool is_back = arm_bit(bits, 26), j1 = arm_bit(bits, 13), j2 = arm_bit(bits, 11);
	uint32_t low = arm_field(bits, 0, 11);
	int32_t far =
		arm_signed_field(is_back << 23 | (j1 == is_back) << 22 | (j2 == is_back) << 21 |
					 arm_field(bits, 16, 10) << 11 | low,
				 0, 24);
	int32_t near = arm_signed_field(
		is_back << 19 | j2 << 18 | j1 << 17 | arm_field(bits, 16, 6) << 11 | low, 0, 20);

	if (arm_bit(bits, 12)) {
		branch_by(to, arm_bit(bits, 14) ? FLOW_CALL : FLOW_JUMP, far);
	} else if (arm_bit(bits, 14)) { /* BLX, to ARM */
		arm_branch(to, FLOW_CALL, arm_aligned_pc(to) + (int64_t)far * ARM_HALFWORD);
	} else if (arm_field(bits, 22, 4) < ARM_ALWAYS) {
		to->condition = arm_field(bits, 22, 4);
		branch_by(to, FLOW_JUMP, near);
	} else if (is_back) { /* UDF */
		to->instruction.flow = FLOW_TRAP;
	} else if (arm_is(bits, 0xffe00000, 0xf3e00000)) { /* MRS */
		arm_clobber_unless_pc(to, rd(bits));
	}
}

static void access_single(struct arm_operation *to, uint32_t bits)
{
	struct arm_access access = { rt(bits), .base = rn(bits),
				     .size = 1 << arm_field(bits, 21, 2),
				     .is_load = arm_bit(bits, 20) };

	if (access.size > ARM_WORD) {
		to->instruction.flow = FLOW_TRAP;
	} else if (access.reg == ARM_PC && access.size < ARM_WORD) {
		return; /* PLD */
	} else if (arm_bit(bits, 23) || access.base == ARM_PC) {
		access.offset = with_sign(arm_field(bits, 0, 12), arm_bit(bits, 23));
		arm_access(to, access);
	} else if (arm_bit(bits, 11)) {
		access.offset = with_sign(arm_field(bits, 0, 8), arm_bit(bits, 9));
		access.moves_base = arm_bit(bits, 8);
		access.is_post_indexed = !arm_bit(bits, 10);
		arm_access(to, access);
	} else if (access.is_load && access.size == ARM_WORD && arm_field(bits, 4, 2) == 2) {
		arm_look_up(to, access.reg, access.base);
	} else if (access.is_load) {
		arm_clobber(to, access.reg);
	}
}

static void translate_wide(struct arm_operation *to, uint32_t bits)
{
	if (arm_is(bits, 0xfe400000, 0xe8000000)) {
		arm_access_many(to, bits);
	} else if (arm_is(bits, 0xfe400000, 0xe8400000)) {
		access_pair_or_table(to, bits);
	} else if (arm_is(bits, 0xfe000000, 0xea000000)) {
		compute_with_registers(to, bits);
	} else if (arm_is(bits, 0xec000000, 0xec000000)) {
		arm_use_coprocessor(to, bits);
	} else if (arm_is(bits, 0xfa008000, 0xf0000000)) {
		compute_with_expanded_constant(to, bits);
	} else if (arm_is(bits, 0xfa008000, 0xf2000000)) {
		compute_with_plain_constant(to, bits);
	} else if (arm_is(bits, 0xf8008000, 0xf0008000)) {
		branch_wide(to, bits);
	} else if (arm_is(bits, 0xff100000, 0xf9000000)) {
		arm_access_vectors(to, bits);
	} else if (arm_is(bits, 0xfe000000, 0xf8000000)) {
		access_single(to, bits);
	} else {
		arm_clobber_unless_pc(to, rd(bits));
		if (arm_is(bits, 0xff800000, 0xfb800000)) /* a long product */
			arm_clobber_unless_pc(to, rt(bits));
	}
}

void t32_translate(struct arm_operation *to)
{
	const uint32_t bits = to->bits;

	to->instruction.is_padding =
		bits == NOP || bits == OLD_NOP || bits == WIDE_NOP || bits == LLD_FILL;
	if (to->instruction.size == ARM_HALFWORD)
		translate_short(to, bits);
	else
		translate_wide(to, bits);
}
