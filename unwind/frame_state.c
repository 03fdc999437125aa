#include "unwind/frame_state.h"

#include "unwind/expression.h"
#include "unwind/go.h"

void frame_state_init(struct frame_state *state, const struct abi *abi,
		      const struct snapshot *snapshot, uint64_t code_mask)
{
	state->abi = abi;
	state->snapshot = snapshot;
	state->code_mask = code_mask;
	state->fault_address = 0;
	state->has_released_goroutine = false;
	state->known = snapshot->known_registers & (BIT(abi->register_count) - 1);
	memcpy(state->registers, snapshot->registers, sizeof(state->registers));
	state->registers[abi->stack_pointer] &= ~abi->tag_bits;
}

enum eval_result frame_state_register(const struct frame_state *state, uint64_t number,
				      uint64_t *value)
{
	if (number >= ARCH_REGISTER_COUNT || !(state->known & BIT(number)))
		return EVAL_UNKNOWN;
	*value = state->registers[number];
	return EVAL_OK;
}

enum eval_result frame_state_load(struct frame_state *state, uint64_t address, size_t size,
				  uint64_t *value)
{
	enum snapshot_result result;

	address &= ~state->abi->tag_bits;
	result = snapshot_read(state->snapshot, address, size, value);
	if (result == SNAPSHOT_READ)
		return EVAL_OK;
	state->fault_address = address;
	return result == SNAPSHOT_MISSING ? EVAL_MISSING : EVAL_OUTSIDE;
}

/* @cfa is NULL while the CFA itself is being found. */
static enum eval_result evaluate(struct frame_state *state, const struct place *place,
				 const uint64_t *cfa, uint64_t *value)
{
	enum eval_result result = EVAL_OK;

	*value = 0;
	if (place->kind == PLACE_UNKNOWN)
		return EVAL_UNKNOWN;
	if (place->ops)
		result = expression_evaluate(state, place->ops, place->op_count, cfa, value);
	else if (place->base == PLACE_CFA && cfa)
		*value = *cfa;
	else if (place_is_of_go(place))
		result = go_evaluate(state, place->base, value);
	else
		result = frame_state_register(state, place->base, value);
	*value += place->offset;
	if (result == EVAL_OK && (place->kind == PLACE_AT || place->kind == PLACE_AT_EXPRESSION))
		return frame_state_load(state, *value, state->abi->word_size, value);
	return result;
}

static void set(struct frame_state *state, unsigned number, uint64_t value)
{
	state->registers[number] = value;
	state->known |= BIT(number);
}

/*
 * In an epilogue, CFI may place a register in a slot that was popped. If the snapshot has nothing
 * below the stack pointer, the register itself holds that value.
 */
static bool was_popped(const struct frame_state *state, const struct place *place)
{
	return place->kind == PLACE_AT && place->base == PLACE_CFA &&
	       state->fault_address < state->registers[state->abi->stack_pointer];
}

static void restore(struct frame_state *state, const struct saved_register *saved, uint64_t cfa,
		    struct frame_state *caller)
{
	uint64_t value;
	enum eval_result result = evaluate(state, &saved->place, &cfa, &value);

	if (result == EVAL_OK)
		set(caller, saved->number, value);
	else if (result != EVAL_OUTSIDE || !was_popped(state, &saved->place))
		caller->known &= ~BIT(saved->number);
}

enum eval_result rule_apply(struct frame_state *state, const struct rule *rule,
			    struct frame_state *caller)
{
	const struct abi *abi = state->abi;
	enum eval_result result;
	uint64_t cfa, address;

	result = evaluate(state, &rule->cfa, NULL, &cfa);
	if (result == EVAL_OK)
		result = evaluate(state, &rule->return_address, &cfa, &address);
	if (result != EVAL_OK)
		return result;
	*caller = *state;
	caller->known &= abi->callee_saved & ~rule->lost_registers;
	caller->has_released_goroutine |= rule->releases_goroutine;
	set(caller, abi->stack_pointer, cfa);
	for (unsigned i = 0; i < rule->saved_count; i++)
		restore(state, &rule->saved[i], cfa, caller);
	caller->registers[abi->stack_pointer] &= ~abi->tag_bits;
	set(caller, abi->program_counter, address & state->code_mask);
	return caller->known & BIT(abi->stack_pointer) ? EVAL_OK : EVAL_UNKNOWN;
}
