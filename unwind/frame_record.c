#include "unwind/frame_record.h"

bool frame_record_is_chained(const struct attempt *attempt)
{
	uint64_t saved;

	return attempt->result == EVAL_OK &&
	       frame_state_register(&attempt->state, attempt->rule->cfa.base, &saved) == EVAL_OK &&
	       (!saved || saved - frame_state_sp(&attempt->state) < SNAPSHOT_MAX_BYTES);
}

/* Where the rule has the frame's own record, from the CFA; or 0 if it has none. */
static int32_t record_offset(const struct rule *rule, const struct abi *abi)
{
	return rule->is_simple && rule->return_address.offset ==
					  rule->frame_pointer_offset + abi->word_size
		       ? rule->frame_pointer_offset
		       : 0;
}

/* The caller's frame pointer points at its own record, whose place in the frame its rule tells. */
void frame_record_settle(struct frame_state *caller, const struct rule *rule)
{
	const struct abi *abi = caller->abi;
	uint64_t least = caller->registers[abi->stack_pointer], record, sp;

	caller->known &= ~BIT(abi->stack_pointer);
	if (!rule || rule->cfa.base != abi->stack_pointer || !record_offset(rule, abi) ||
	    frame_state_register(caller, abi->frame_pointer, &record) != EVAL_OK)
		return;
	sp = (record & ~abi->tag_bits) - record_offset(rule, abi) - rule->cfa.offset;
	if (sp - least > SNAPSHOT_MAX_BYTES || sp % abi->stack_alignment)
		return;
	caller->registers[abi->stack_pointer] = sp;
	caller->known |= BIT(abi->stack_pointer);
}

/*
 * If the function has made its record and called nothing since, the link register equals the
 * record's return address. If they differ, the register is either stale or the true caller, which
 * the step would skip. Generated code mostly keeps records, so there it is taken to be stale.
 */
bool frame_record_may_skip_link(const struct walk *walk, const struct frame_state *caller)
{
	const struct abi *abi = walk->abi;
	const struct mapping *mapping;
	uint64_t link;

	if (walk->site.is_return ||
	    frame_state_register(&walk->state, abi->link_register, &link) != EVAL_OK)
		return false;
	link &= walk->state.code_mask;
	mapping = space_find(walk->space, link);
	return mapping && link != caller->registers[abi->program_counter] &&
	       (mapping->kind != FRAME_JIT || walk->site.frame->kind != FRAME_JIT);
}
