/* The expected values are worked out from DWARF 5, section 2.5.1. */
#include "unwind/expression.h"

#include <dwarf.h>

#include "tests/support/unit.h"

#define STACK 0x7000
#define CFA 0x9000

struct example {
	Dwarf_Op ops[12]; /* up to the first that is zeros */
	uint64_t value;
	enum eval_result result;
};

#define LIT(n)                   \
	{                        \
		DW_OP_lit0 + (n) \
	}
#define MINUS(n)                   \
	{                          \
		DW_OP_consts, -(n) \
	}
#define BINARY(a, b, atom, value)         \
	{                                 \
		{ a, b, { atom } }, value \
	}

/* What linkers write for a PLT entry: its last five bytes run with one more word pushed. */
#define PLT(rip)                                                                            \
	{                                                                                   \
		{ DW_OP_breg7, 8 }, { DW_OP_breg16, rip }, LIT(15), { DW_OP_and }, LIT(11), \
			{ DW_OP_ge }, LIT(3), { DW_OP_shl },                                \
		{                                                                           \
			DW_OP_plus                                                          \
		}                                                                           \
	}

static const struct example examples[] = {
	BINARY(LIT(7), LIT(9), DW_OP_minus, -2),
	BINARY(LIT(7), LIT(9), DW_OP_mul, 63),
	BINARY(MINUS(7), LIT(2), DW_OP_div, -3),
	BINARY(LIT(7), LIT(4), DW_OP_mod, 3),
	BINARY(LIT(12), LIT(10), DW_OP_or, 14),
	BINARY(LIT(12), LIT(10), DW_OP_xor, 6),
	BINARY(MINUS(16), LIT(2), DW_OP_shra, -4),
	BINARY(MINUS(16), LIT(2), DW_OP_shr, 0x3ffffffffffffffc),
	BINARY(LIT(1), MINUS(1), DW_OP_shl, 0),
	BINARY(MINUS(1), LIT(0), DW_OP_lt, 1),
	BINARY(MINUS(1), LIT(0), DW_OP_gt, 0),
	BINARY(LIT(3), LIT(3), DW_OP_le, 1),
	BINARY(LIT(3), LIT(3), DW_OP_ne, 0),
	BINARY(LIT(1), LIT(2), DW_OP_swap, 1),
	BINARY(LIT(1), LIT(2), DW_OP_over, 1),
	BINARY(LIT(1), LIT(2), DW_OP_drop, 1),
	{ { { DW_OP_const8s, BIT(63) }, MINUS(1), { DW_OP_div } }, BIT(63) },
	{ { MINUS(5), { DW_OP_abs }, { DW_OP_neg }, { DW_OP_not } }, 4 },
	{ { LIT(1), LIT(2), LIT(3), { DW_OP_rot } }, 2 },
	{ { LIT(1), LIT(2), LIT(3), { DW_OP_rot }, { DW_OP_pick, 2 } }, 3 },
	{ { { DW_OP_call_frame_cfa }, { DW_OP_plus_uconst, 8 } }, CFA + 8 },
	{ { { DW_OP_bregx, X86_64_RSP, 8 }, { DW_OP_deref } }, 0x1122334455667788 },
	{ { { DW_OP_breg7, 8 }, { DW_OP_deref_size, 2 } }, 0x7788 },
	{ PLT(10), STACK + 8 },
	{ PLT(11), STACK + 16 },
	/* A branch over one op, taken and not taken. The last number is an op's offset. */
	{ { LIT(5), { DW_OP_lit1, 0, 0, 1 }, { DW_OP_bra, 1, 0, 2 }, { DW_OP_lit9, 0, 0, 5 } }, 5 },
	{ { LIT(5), { DW_OP_lit0, 0, 0, 1 }, { DW_OP_bra, 1, 0, 2 }, { DW_OP_lit9, 0, 0, 5 } }, 9 },

	{ { LIT(1), LIT(0), { DW_OP_div } }, .result = EVAL_UNKNOWN },
	{ { LIT(1), LIT(0), { DW_OP_mod } }, .result = EVAL_UNKNOWN },
	{ { LIT(1), { DW_OP_plus } }, .result = EVAL_UNKNOWN },
	{ { LIT(1), { DW_OP_pick, 1 } }, .result = EVAL_UNKNOWN },
	{ { { DW_OP_breg3 } }, .result = EVAL_UNKNOWN },
	{ { { DW_OP_bregx, 1000 } }, .result = EVAL_UNKNOWN },
	{ { { DW_OP_breg7 }, { DW_OP_deref_size, 9 } }, .result = EVAL_UNKNOWN },
	{ { LIT(1), LIT(1), { DW_OP_call2 } }, .result = EVAL_UNKNOWN },
	{ { { DW_OP_breg7, 9 }, { DW_OP_deref } }, .result = EVAL_OUTSIDE },
	/* A jump into the middle of an op, an endless loop, and a loop that fills the stack. */
	{ { LIT(1), { DW_OP_skip, -2, 0, 1 }, { DW_OP_nop, 0, 0, 4 } }, .result = EVAL_UNKNOWN },
	{ { LIT(1), { DW_OP_skip, -3, 0, 1 } }, .result = EVAL_UNKNOWN },
	{ { LIT(1), { DW_OP_skip, -4, 0, 1 } }, .result = EVAL_UNKNOWN },
};

static enum eval_result evaluate(const Dwarf_Op *ops, size_t count, uint64_t *value)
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
	return expression_evaluate(&state, ops, count, &cfa, value);
}

TEST_ROWS(expression_gives_what_dwarf_says, ARRAY_SIZE(examples))
{
	const struct example *example = &examples[row];
	size_t count = 0;
	uint64_t value;

	while (example->ops[count].atom)
		count++;
	ck_assert_int_eq(evaluate(example->ops, count, &value), example->result);
	if (example->result == EVAL_OK)
		ck_assert_uint_eq(value, example->value);
}

TEST(expression_may_take_just_so_many_steps)
{
	Dwarf_Op ops[EXPRESSION_MAX_STEPS + 1] = { LIT(0) };
	uint64_t value;

	for (size_t i = 1; i < ARRAY_SIZE(ops); i++)
		ops[i] = (Dwarf_Op){ DW_OP_plus_uconst, 1 };
	ck_assert_int_eq(evaluate(ops, EXPRESSION_MAX_STEPS, &value), EVAL_OK);
	ck_assert_uint_eq(value, EXPRESSION_MAX_STEPS - 1);
	ck_assert_int_eq(evaluate(ops, EXPRESSION_MAX_STEPS + 1, &value), EVAL_UNKNOWN);
}
