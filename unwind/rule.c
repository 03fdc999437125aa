#include "unwind/rule.h"

#include "unwind/expression.h"

void rule_init(struct rule *rule, enum frame_method method)
{
	memset(rule, 0, offsetof(struct rule, saved));
	rule->method = method;
}

void rule_save(struct rule *rule, unsigned number, struct place place)
{
	rule->saved[rule->saved_count++] = (struct saved_register){ number, place };
	rule->lost_registers &= ~BIT(number);
}

bool rule_make_dead_end(struct rule *rule, enum frame_method method)
{
	rule_init(rule, method);
	rule->is_dead_end = true;
	return true;
}

bool rule_saves(const struct rule *rule, unsigned number)
{
	for (unsigned i = 0; i < rule->saved_count; i++) {
		if (rule->saved[i].number == number)
			return true;
	}
	return false;
}

/*
 * A rule is simple if its CFA is an offset from the stack or frame pointer, and all that it
 * restores is in the frame. Nearly all are, and they take the fast path.
 */
void rule_finish(struct rule *rule, const struct abi *abi)
{
	if (rule->is_root || rule->is_signal || rule->cfa.kind != PLACE_SUM ||
	    (rule->cfa.base != abi->stack_pointer && rule->cfa.base != abi->frame_pointer) ||
	    !place_is_in_frame(&rule->return_address) ||
	    (rule->lost_registers & BIT(abi->frame_pointer)))
		return;
	for (unsigned i = 0; i < rule->saved_count; i++) {
		const struct saved_register *saved = &rule->saved[i];

		if (!place_is_in_frame(&saved->place) || saved->number == abi->stack_pointer)
			return;
		if (saved->number == abi->frame_pointer)
			rule->frame_pointer_offset = saved->place.offset;
	}
	rule->is_simple = true;
}

bool rule_is_frameless(const struct rule *rule, const struct abi *abi)
{
	if (!abi->pushed_by_call && (rule->return_address.kind != PLACE_SUM ||
				     rule->return_address.base != abi->link_register))
		return false;
	return !rule->is_root && !rule->saved_count && rule->cfa.kind == PLACE_SUM &&
	       rule->cfa.base == abi->stack_pointer && rule->cfa.offset == abi->pushed_by_call;
}

/* @cfa is NULL while the CFA itself is being found. */
static enum eval_result evaluate(struct frame_state *state, const struct place *place,
				 const uint64_t *cfa, uint64_t *value)
{
	enum eval_result result = EVAL_OK;

	*value = 0;
	if (place->kind == PLACE_UNKNOWN)
		return EVAL_UNKNOWN;
	if (place->base == PLACE_COMPUTED)
		result = place->compute(state, value);
	else if (place->expression)
		result = expression_evaluate(state, place->expression, place->expression_size, cfa,
					     value);
	else if (place->base == PLACE_CFA && cfa)
		*value = *cfa;
	else
		result = frame_state_register(state, place->base, value);
	*value = (*value + place->offset) & abi_word_mask(state->abi);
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
	if (rule_rests_on(rule, abi->stack_pointer) && rule->cfa.offset == abi->pushed_by_call)
		caller->known |= state->known & abi->kept_by_thunks;
	caller->has_released_coroutine |= rule->releases_coroutine;
	set(caller, abi->stack_pointer, cfa);
	for (unsigned i = 0; i < rule->saved_count; i++)
		restore(state, &rule->saved[i], cfa, caller);
	caller->registers[abi->stack_pointer] &= ~abi->tag_bits;
	set(caller, abi->program_counter, address & state->code_mask);
	return caller->known & BIT(abi->stack_pointer) ? EVAL_OK : EVAL_UNKNOWN;
}
