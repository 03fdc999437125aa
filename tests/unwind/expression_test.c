/* The expected values are worked out from DWARF 5, section 2.5.1. */
#include "unwind/expression.h"

#include <dwarf.h>

#include "tests/support/unit.h"

#define STACK 0x7000
#define CFA 0x9000

struct example {
	uint8_t size;
	uint8_t ops[15];
	uint64_t value;
	enum eval_result result;
};

#define OPS(...) .size = sizeof((uint8_t[]){ __VA_ARGS__ }), .ops = { __VA_ARGS__ }
#define LIT(n) (DW_OP_lit0 + (n))
#define MINUS(n) DW_OP_consts, (0x80 - (n))

/* What linkers write for a PLT entry: its last five bytes run with one more word pushed. */
#define PLT(rip)                                                                              \
	OPS(DW_OP_breg7, 8, DW_OP_breg16, rip, LIT(15), DW_OP_and, LIT(11), DW_OP_ge, LIT(3), \
	    DW_OP_shl, DW_OP_plus)

static const struct example examples[] = {
	{ OPS(LIT(7), LIT(9), DW_OP_minus), -2 },
	{ OPS(LIT(7), LIT(9), DW_OP_mul), 63 },
	{ OPS(MINUS(7), LIT(2), DW_OP_div), -3 },
	{ OPS(LIT(7), LIT(4), DW_OP_mod), 3 },
	{ OPS(LIT(12), LIT(10), DW_OP_or), 14 },
	{ OPS(LIT(12), LIT(10), DW_OP_xor), 6 },
	{ OPS(MINUS(16), LIT(2), DW_OP_shra), -4 },
	{ OPS(MINUS(16), LIT(2), DW_OP_shr), 0x3ffffffffffffffc },
	{ OPS(LIT(1), MINUS(1), DW_OP_shl), 0 },
	{ OPS(MINUS(1), LIT(0), DW_OP_lt), 1 },
	{ OPS(MINUS(1), LIT(0), DW_OP_gt), 0 },
	{ OPS(LIT(3), LIT(3), DW_OP_le), 1 },
	{ OPS(LIT(3), LIT(3), DW_OP_ne), 0 },
	{ OPS(LIT(1), LIT(2), DW_OP_swap), 1 },
	{ OPS(LIT(1), LIT(2), DW_OP_over), 1 },
	{ OPS(LIT(1), LIT(2), DW_OP_drop), 1 },
	{ OPS(DW_OP_const1u, 0xfe), 0xfe },
	{ OPS(DW_OP_const1s, 0xfe), -2 },
	{ OPS(DW_OP_const2s, 0, 0x80), -0x8000 },
	{ OPS(DW_OP_const4u, 1, 0, 0, 0x80), 0x80000001 },
	{ OPS(DW_OP_constu, 0xb9, 0x64), 12857 },
	{ OPS(DW_OP_const8s, 0, 0, 0, 0, 0, 0, 0, 0x80, MINUS(1), DW_OP_div), BIT(63) },
	{ OPS(MINUS(5), DW_OP_abs, DW_OP_neg, DW_OP_not), 4 },
	{ OPS(LIT(1), LIT(2), LIT(3), DW_OP_rot), 2 },
	{ OPS(LIT(1), LIT(2), LIT(3), DW_OP_rot, DW_OP_pick, 2), 3 },
	{ OPS(DW_OP_plus_uconst, 8), CFA + 8 },
	{ OPS(LIT(1), DW_OP_call_frame_cfa), CFA },
	{ OPS(DW_OP_bregx, X86_64_RSP, 8, DW_OP_deref), 0x1122334455667788 },
	{ OPS(DW_OP_breg7, 8, DW_OP_deref_size, 2), 0x7788 },
	{ OPS(DW_OP_breg7, 0x78), STACK - 8 },
	{ PLT(10), STACK + 8 },
	{ PLT(11), STACK + 16 },
	/* A branch over one op, taken and not taken. */
	{ OPS(LIT(5), LIT(1), DW_OP_bra, 1, 0, LIT(9)), 5 },
	{ OPS(LIT(5), LIT(0), DW_OP_bra, 1, 0, LIT(9)), 9 },

	{ OPS(LIT(1), LIT(0), DW_OP_div), .result = EVAL_UNKNOWN },
	{ OPS(LIT(1), LIT(0), DW_OP_mod), .result = EVAL_UNKNOWN },
	{ OPS(DW_OP_plus), .result = EVAL_UNKNOWN },
	{ OPS(DW_OP_pick, 1), .result = EVAL_UNKNOWN },
	{ OPS(DW_OP_breg3, 0), .result = EVAL_UNKNOWN },
	{ OPS(DW_OP_bregx, 100, 0), .result = EVAL_UNKNOWN },
	{ OPS(DW_OP_breg7, 0, DW_OP_deref_size, 9), .result = EVAL_UNKNOWN },
	{ OPS(LIT(1), LIT(1), DW_OP_call2, 0, 0), .result = EVAL_UNKNOWN },
	{ OPS(DW_OP_const4u, 1, 0), .result = EVAL_UNKNOWN },
	{ OPS(DW_OP_breg7, 9, DW_OP_deref), .result = EVAL_OUTSIDE },
	/* Jumps out at either end, an endless loop, and a loop that fills the stack. */
	{ OPS(LIT(1), DW_OP_skip, 1, 0), .result = EVAL_UNKNOWN },
	{ OPS(LIT(1), DW_OP_skip, 0xfb, 0xff), .result = EVAL_UNKNOWN },
	{ OPS(LIT(1), DW_OP_skip, 0xfd, 0xff), .result = EVAL_UNKNOWN },
	{ OPS(LIT(1), DW_OP_skip, 0xfc, 0xff), .result = EVAL_UNKNOWN },
};

static enum eval_result evaluate(const uint8_t *ops, size_t size, uint64_t *value)
{
	const uint64_t words[] = { 0, 0x1122334455667788 }, cfa = CFA;
	const struct snapshot snapshot = {
		.arch = ARCH_X86_64,
		.known_registers = BIT(X86_64_RSP) | BIT(X86_64_RIP),
		.registers = { [X86_64_RSP] = STACK, [X86_64_RIP] = 0x1020 },
		.range_count = 1,
		.ranges = { { STACK, (const uint8_t *)words, sizeof(words) } },
	};
	struct frame_state state;

	frame_state_init(&state, abi_of(ARCH_X86_64), &snapshot, UINT64_MAX);
	return expression_evaluate(&state, ops, size, &cfa, value);
}

TEST_ROWS(expression_gives_what_dwarf_says, ARRAY_SIZE(examples))
{
	const struct example *example = &examples[row];
	uint64_t value;

	ck_assert_int_eq(evaluate(example->ops, example->size, &value), example->result);
	if (example->result == EVAL_OK)
		ck_assert_uint_eq(value, example->value);
}

TEST(expression_may_take_just_so_many_steps)
{
	uint8_t ops[EXPRESSION_MAX_STEPS + 1] = { LIT(5) };
	uint64_t value;

	memset(ops + 1, DW_OP_neg, EXPRESSION_MAX_STEPS);
	ck_assert_int_eq(evaluate(ops, EXPRESSION_MAX_STEPS, &value), EVAL_OK);
	ck_assert_uint_eq(value, -5);
	ck_assert_int_eq(evaluate(ops, EXPRESSION_MAX_STEPS + 1, &value), EVAL_UNKNOWN);
}
