#include "runtimes/hotspot/habits.h"

#include "unwind/analysis/paths.h"

/*
 * The interpreter pushes a return address and jumps, so the address follows no call. It is believed
 * if the frame pointer there leads to a frame record further up, which has an address of code.
 */
bool hotspot_returns_to_interpreter(const struct space *space, struct frame_state *caller)
{
	const struct abi *abi = caller->abi;
	uint64_t record, address;

	return frame_state_register(caller, abi->frame_pointer, &record) == EVAL_OK &&
	       record >= frame_state_sp(caller) &&
	       frame_state_load(caller, record + abi->word_size, abi->word_size, &address) ==
		       EVAL_OK &&
	       space_find(space, address & caller->code_mask);
}

/* To pass an exception on, a stub pops its return address to a scratch register, and jumps. */
bool hotspot_pops_return(const struct paths *paths, int64_t distance, struct value *address)
{
	const struct instruction *instruction = &paths->instruction;
	const struct abi *abi = paths->reader->abi;
	const uint64_t kept = abi->callee_saved | BIT(abi->program_counter) |
			      (abi->pushed_by_call ? 0 : BIT(abi->link_register));

	/* With a link register, a return address is popped together with the frame pointer. */
	if (paths->reader->code->image ||
	    (!abi->pushed_by_call && instruction->effects[0].reg != abi->frame_pointer))
		return false;
	for (unsigned i = 0; i < instruction->effect_count; i++) {
		const struct effect *effect = &instruction->effects[i];

		if (effect->kind == EFFECT_LOAD && effect->base == abi->stack_pointer &&
		    effect->offset + abi->word_size == distance && !(kept & BIT(effect->reg))) {
			*address = paths->path.state.registers[effect->reg];
			return true;
		}
	}
	return false;
}
