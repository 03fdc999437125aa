/*
 * The flow of control, and the idioms that take several instructions: no one of them can hold a
 * whole address or a large constant. effects.c has the rest.
 */
#include "unwind/arm64/decoder.h"

#include "unwind/analysis/code_reader.h"
#include "unwind/arm64/effects.h"
#include "unwind/arm64/encoding.h"
#include "unwind/arm64/patterns.h"

/* How many instructions a compiler may schedule between the parts of an idiom. */
#define LOOK_BACK 24

/* The first entry of the PLT begins with stp x16, x30, [sp, #-16]!. */
#define PLT_PUSH 0xa9bf7bf0U
#define PLT_PUSH_SIZE 16
#define PLT_TARGET 17

#define BR_X30 0xd61f03c0U

/* An instruction, and where it is. */
struct word {
	uint64_t address;
	uint32_t bits;
};

static bool read_word(struct code_reader *reader, uint64_t address, struct word *word)
{
	word->address = address;
	return code_reader_read(reader, address, &word->bits, A64_SIZE) == A64_SIZE;
}

static bool is_register_branch(uint32_t bits)
{
	return a64_is(bits, 0xfe1f0000, 0xd61f0000);
}

static bool writes(struct word word, uint8_t reg)
{
	struct instruction instruction = { 0 };

	arm64_add_effects(word.bits, word.address, &instruction);
	for (unsigned i = 0; i < instruction.effect_count; i++) {
		if (instruction.effects[i].kind != EFFECT_STORE &&
		    instruction.effects[i].reg == reg)
			return true;
	}
	return instruction.clobbered & BIT(reg);
}

/* Moves @word back to the instruction that last wrote @reg, if that runs straight into it. */
static bool find_writer(struct code_reader *reader, uint8_t reg, struct word *word)
{
	for (int i = 0; i < LOOK_BACK && read_word(reader, word->address - A64_SIZE, word); i++) {
		if (a64_is_call(word->bits) || a64_is_jump(word->bits) ||
		    is_register_branch(word->bits))
			return false;
		if (writes(*word, reg))
			return true;
	}
	return false;
}

/* The constant that a MOVZ, and any MOVKs after it, have put in @reg before @word. */
static bool find_constant(struct code_reader *reader, struct word word, uint8_t reg,
			  uint64_t *value)
{
	*value = 0;
	for (int i = 0; i < 2 && find_writer(reader, reg, &word); i++) {
		if (!a64_is(word.bits, 0x5f800000, 0x52800000))
			return false;
		*value |= (uint64_t)a64_field(word.bits, 5, 16) << 16 * a64_field(word.bits, 21, 2);
		if (!a64_field(word.bits, 29, 1))
			return true;
	}
	return false;
}

/* A frame that is too large for an immediate operand has its size in a register. */
static bool translate_large_frame(struct code_reader *reader, struct word word,
				  struct instruction *to)
{
	uint64_t size;

	if (!a64_is(word.bits, 0xbfe0ffff, 0x8b2063ff) || /* ADD or SUB sp, sp, Xm */
	    !find_constant(reader, word, a64_rm(word.bits), &size) || size > INT32_MAX)
		return false;
	instruction_add(to,
			(struct effect){ EFFECT_SUM, ARM64_SP, ARM64_SP, NO_REGISTER,
					 .offset = a64_field(word.bits, 30, 1) ? -(int64_t)size
									       : (int64_t)size });
	return true;
}

/* A loop that probes a large frame ends when the stack pointer reaches a register. */
static bool translate_probe(struct code_reader *reader, struct word word, struct instruction *to)
{
	struct word next;

	if (!a64_is(word.bits, 0xffe0ffff, 0xeb2063ff) || /* CMP sp, Xm */
	    !read_word(reader, word.address + A64_SIZE, &next) ||
	    !a64_is(next.bits, 0xff80001f, 0x54800001)) /* B.NE backwards */
		return false;
	instruction_add(to,
			(struct effect){ EFFECT_SUM, ARM64_SP, a64_rm(word.bits), NO_REGISTER });
	return true;
}

/* The PLT, and code that does without it, loads a target with ADRP and LDR. */
static void find_slot(struct code_reader *reader, struct word word, struct instruction *to)
{
	uint8_t target = a64_rn(word.bits);
	uint64_t offset;

	if (!find_writer(reader, target, &word) || !a64_is(word.bits, 0xffc00000, 0xf9400000))
		return;
	offset = a64_field(word.bits, 10, 12) * sizeof(uint64_t);
	if (!find_writer(reader, a64_rn(word.bits), &word) ||
	    !a64_is(word.bits, 0x9f000000, 0x90000000))
		return;
	to->target_slot = a64_address_made(word.bits, word.address) + offset;
	/* The resolver takes away the two words that the PLT has pushed for it. */
	if (target == PLT_TARGET && read_word(reader, word.address - A64_SIZE, &word) &&
	    word.bits == PLT_PUSH)
		instruction_add(to, (struct effect){ EFFECT_SUM, ARM64_SP, ARM64_SP, NO_REGISTER,
						     .offset = PLT_PUSH_SIZE });
}

/* BR, BLR and RET, with or without authentication. RETAA and RETAB name no register. */
static void translate_register_branch(struct code_reader *reader, struct word word,
				      struct instruction *to)
{
	static const uint8_t flows[8] = { FLOW_JUMP, FLOW_CALL, FLOW_RETURN, FLOW_TRAP,
					  FLOW_TRAP, FLOW_TRAP, FLOW_TRAP,   FLOW_TRAP };
	uint8_t target = a64_rn(word.bits) == A64_ZERO ? ARM64_LR : a64_rn(word.bits);
	bool has_writer;

	to->flow = flows[a64_field(word.bits, 21, 3)];
	instruction_add(to, (struct effect){ EFFECT_SUM, ARM64_PC, target, NO_REGISTER });
	if (to->flow == FLOW_JUMP || to->flow == FLOW_CALL)
		find_slot(reader, word, to);
	if (to->flow != FLOW_JUMP)
		return;
	has_writer = find_writer(reader, target, &word);
	/* A target that is the sum of two registers is a case or a label, and not a function. */
	to->stays_in_function = has_writer && a64_is(word.bits, 0xff000000, 0x8b000000);
	/* A compiler that is short of registers also jumps through a table by the link register. */
	if (target == ARM64_LR && !to->stays_in_function &&
	    !(has_writer && a64_is(word.bits, 0xffe00c00, 0xf8600800))) /* LDR with an index */
		to->flow = FLOW_RETURN;
}

static void branch(struct instruction *to, enum flow flow, struct word word, unsigned low,
		   unsigned width)
{
	to->flow = flow;
	to->target = word.address + a64_signed_field(word.bits, low, width) * A64_SIZE;
}

/* Returns whether the instruction does anything but go on to the next. */
static bool translate_flow(struct code_reader *reader, struct word word, struct instruction *to)
{
	uint32_t bits = word.bits;

	if (a64_is(bits, 0x7c000000, 0x14000000))
		branch(to, a64_is_call(bits) ? FLOW_CALL : FLOW_JUMP, word, 0, 26);
	else if (a64_is(bits, 0xff000000, 0x54000000) || a64_is(bits, 0x7e000000, 0x34000000))
		branch(to, FLOW_BRANCH, word, 5, 19); /* B.cond, CBZ, CBNZ */
	else if (a64_is(bits, 0x7e000000, 0x36000000))
		branch(to, FLOW_BRANCH, word, 5, 14); /* TBZ, TBNZ */
	else if (is_register_branch(bits))
		translate_register_branch(reader, word, to);
	else if (bits >> 16 == 0 || a64_is(bits, 0xff00001f, 0xd4000000))
		to->flow = FLOW_TRAP; /* UDF, BRK, HLT */
	if (to->flow == FLOW_CALL)
		to->clobbered = BIT(ARM64_LR);
	return to->flow != FLOW_NEXT;
}

/* libgcc adds x4 to the stack pointer, or from gcc 14 on x5, and then goes to the handler. */
static bool adds_handler_offset(uint32_t bits)
{
	return a64_is(bits, 0xfffeffff, 0x8b2463ff);
}

/* longjmp ends by moving a register to the stack pointer, and then BR X30 in place of RET. */
static bool ends_longjmp(struct code_reader *reader, struct word word)
{
	return word.bits == BR_X30 && find_writer(reader, ARM64_SP, &word) &&
	       a64_is(word.bits, 0xfffffc1f, 0x9100001f) && a64_rn(word.bits) != ARM64_FP;
}

static bool enters_handler(struct code_reader *reader, struct word word)
{
	if (ends_longjmp(reader, word))
		return true;
	return adds_handler_offset(word.bits) ||
	       (is_register_branch(word.bits) &&
		read_word(reader, word.address - A64_SIZE, &word) &&
		adds_handler_offset(word.bits));
}

static bool decode(struct code_reader *reader, uint64_t address, struct instruction *to)
{
	struct word word;

	if (address % A64_SIZE || !read_word(reader, address, &word))
		return false;
	to->size = A64_SIZE;
	to->is_padding = !word.bits || word.bits == A64_NOP;
	if (!translate_flow(reader, word, to) && !translate_large_frame(reader, word, to) &&
	    !translate_probe(reader, word, to))
		arm64_add_effects(word.bits, address, to);
	to->enters_handler = enters_handler(reader, word);
	if (to->enters_handler)
		to->clobbered |= BIT(ARM64_SP);
	return true;
}

static const struct instruction plain_return = {
	.size = A64_SIZE,
	.flow = FLOW_RETURN,
	.effect_count = 1,
	.effects = { { EFFECT_SUM, ARM64_PC, ARM64_LR, NO_REGISTER } },
};

const struct instruction_set decoder_arm64 = {
	.decode = decode,
	.recognise = arm64_recognise_pattern,
	.handler_register = ARM64_X0 + 4,
	.plain_return = &plain_return,
	.call_sizes = { A64_SIZE },
};
