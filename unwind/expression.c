#include "unwind/expression.h"

#include <dwarf.h>

#include "core/cursor.h"

struct evaluation {
	struct frame_state *state;
	const uint64_t *cfa;
	struct cursor ops;
	enum eval_result result; /* the first failure */
	size_t depth;
	uint64_t stack[EXPRESSION_MAX_DEPTH];
};

static uint64_t fail(struct evaluation *e, enum eval_result result)
{
	if (e->result == EVAL_OK)
		e->result = result;
	return 0;
}

static void push(struct evaluation *e, uint64_t value)
{
	if (e->depth < EXPRESSION_MAX_DEPTH)
		e->stack[e->depth++] = value & abi_word_mask(e->state->abi);
	else
		fail(e, EVAL_UNKNOWN);
}

static uint64_t pop(struct evaluation *e)
{
	return e->depth ? e->stack[--e->depth] : fail(e, EVAL_UNKNOWN);
}

static uint64_t peek(struct evaluation *e, uint64_t index)
{
	return index < e->depth ? e->stack[e->depth - 1 - index] : fail(e, EVAL_UNKNOWN);
}

static uint64_t read_register(struct evaluation *e, uint64_t number)
{
	uint64_t value = 0;

	fail(e, frame_state_register(e->state, number, &value));
	return value;
}

static uint64_t load(struct evaluation *e, uint64_t address, uint64_t size)
{
	uint64_t value = 0;

	if (!size || size > sizeof(value))
		return fail(e, EVAL_UNKNOWN);
	fail(e, frame_state_load(e->state, address, size, &value));
	return value;
}

/* Moves the top of the stack below the next @count - 1 entries. */
static void rotate(struct evaluation *e, size_t count)
{
	uint64_t *first, top;

	if (e->depth < count) {
		fail(e, EVAL_UNKNOWN);
		return;
	}
	first = e->stack + e->depth - count;
	top = first[count - 1];
	memmove(first + 1, first, (count - 1) * sizeof(*first));
	*first = top;
}

static void jump(struct evaluation *e, bool is_taken)
{
	int16_t distance = (int16_t)cursor_u16(&e->ops);

	if (is_taken)
		cursor_seek(&e->ops, e->ops.position + distance);
}

/* The stack holds words, which may be narrower than its entries. */
static int64_t with_sign(const struct evaluation *e, uint64_t word)
{
	return e->state->abi->word_size == sizeof(int32_t) ? (int32_t)word : (int64_t)word;
}

static uint64_t divide(struct evaluation *e, int64_t a, int64_t b)
{
	if (!b)
		return fail(e, EVAL_UNKNOWN);
	return b == -1 ? -(uint64_t)a : (uint64_t)(a / b);
}

static uint64_t combine(struct evaluation *e, uint8_t atom)
{
	uint64_t b = pop(e), a = pop(e);
	int64_t signed_a = with_sign(e, a), signed_b = with_sign(e, b);

	switch (atom) {
	case DW_OP_and:
		return a & b;
	case DW_OP_or:
		return a | b;
	case DW_OP_xor:
		return a ^ b;
	case DW_OP_plus:
		return a + b;
	case DW_OP_minus:
		return a - b;
	case DW_OP_mul:
		return a * b;
	case DW_OP_div:
		return divide(e, signed_a, signed_b);
	case DW_OP_mod:
		return b ? a % b : fail(e, EVAL_UNKNOWN);
	case DW_OP_shl:
		return b < 64 ? a << b : 0;
	case DW_OP_shr:
		return b < 64 ? a >> b : 0;
	case DW_OP_shra:
		return signed_a >> MIN(b, 63);
	case DW_OP_eq:
		return a == b;
	case DW_OP_ne:
		return a != b;
	case DW_OP_lt:
		return signed_a < signed_b;
	case DW_OP_le:
		return signed_a <= signed_b;
	case DW_OP_gt:
		return signed_a > signed_b;
	case DW_OP_ge:
		return signed_a >= signed_b;
	default:
		return fail(e, EVAL_UNKNOWN);
	}
}

/* The ops go by size, 1, 2, 4 and 8 bytes, each without a sign and then with one. */
static uint64_t take_constant(struct evaluation *e, uint8_t atom)
{
	unsigned kind = atom - DW_OP_const1u, size = 1 << kind / 2, unused = 64 - 8 * size;
	uint64_t bits = cursor_uint(&e->ops, size);

	return kind % 2 ? (uint64_t)((int64_t)(bits << unused) >> unused) : bits;
}

static uint64_t add_to_register(struct evaluation *e, uint64_t number)
{
	return read_register(e, number) + cursor_sleb(&e->ops);
}

/* The value that the op pushes, once it has popped its operands. */
static uint64_t compute(struct evaluation *e, uint8_t atom)
{
	switch (atom) {
	case DW_OP_lit0 ... DW_OP_lit31:
		return atom - DW_OP_lit0;
	case DW_OP_const1u ... DW_OP_const8s:
		return take_constant(e, atom);
	case DW_OP_constu:
		return cursor_varint(&e->ops);
	case DW_OP_consts:
		return cursor_sleb(&e->ops);
	case DW_OP_breg0 ... DW_OP_breg31:
		return add_to_register(e, atom - DW_OP_breg0);
	case DW_OP_bregx:
		return add_to_register(e, cursor_varint(&e->ops));
	case DW_OP_call_frame_cfa:
		return e->cfa ? *e->cfa : fail(e, EVAL_UNKNOWN);
	case DW_OP_dup:
		return peek(e, 0);
	case DW_OP_over:
		return peek(e, 1);
	case DW_OP_pick:
		return peek(e, cursor_u8(&e->ops));
	case DW_OP_deref:
		return load(e, pop(e), e->state->abi->word_size);
	case DW_OP_deref_size:
		return load(e, pop(e), cursor_u8(&e->ops));
	case DW_OP_plus_uconst:
		return pop(e) + cursor_varint(&e->ops);
	case DW_OP_abs:
		return with_sign(e, peek(e, 0)) < 0 ? -pop(e) : pop(e);
	case DW_OP_neg:
		return -pop(e);
	case DW_OP_not:
		return ~pop(e);
	default:
		return combine(e, atom);
	}
}

static void execute(struct evaluation *e, uint8_t atom)
{
	switch (atom) {
	case DW_OP_nop:
		break;
	case DW_OP_drop:
		pop(e);
		break;
	case DW_OP_swap:
		rotate(e, 2);
		break;
	case DW_OP_rot:
		rotate(e, 3);
		break;
	case DW_OP_skip:
	case DW_OP_bra:
		jump(e, atom == DW_OP_skip || pop(e));
		break;
	default:
		push(e, compute(e, atom));
	}
}

enum eval_result expression_evaluate(struct frame_state *state, const uint8_t *bytes, size_t size,
				     const uint64_t *cfa, uint64_t *value)
{
	struct evaluation e = { .state = state, .cfa = cfa, .ops = cursor_over(bytes, size) };

	if (cfa)
		push(&e, *cfa);
	for (unsigned steps = 0; cursor_left(&e.ops) && e.result == EVAL_OK; steps++) {
		if (steps == EXPRESSION_MAX_STEPS)
			return EVAL_UNKNOWN;
		execute(&e, cursor_u8(&e.ops));
	}
	*value = pop(&e);
	return e.ops.failed ? EVAL_UNKNOWN : e.result;
}
