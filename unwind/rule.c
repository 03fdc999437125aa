#include "unwind/rule.h"

#include "unwind/abi.h"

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

static bool is_in_frame(const struct place *place)
{
	return place->kind == PLACE_AT && place->base == PLACE_CFA && place->offset < 0;
}

/*
 * A rule is simple if its CFA is an offset from the stack or frame pointer, and all that it
 * restores is in the frame. Nearly all are, and they take the fast path.
 */
void rule_finish(struct rule *rule, const struct abi *abi)
{
	if (rule->is_root || rule->is_signal || rule->cfa.kind != PLACE_SUM ||
	    (rule->cfa.base != abi->stack_pointer && rule->cfa.base != abi->frame_pointer) ||
	    !is_in_frame(&rule->return_address) || (rule->lost_registers & BIT(abi->frame_pointer)))
		return;
	for (unsigned i = 0; i < rule->saved_count; i++) {
		const struct saved_register *saved = &rule->saved[i];

		if (!is_in_frame(&saved->place) || saved->number == abi->stack_pointer)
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
