#include "unwind/frame_state.h"

void frame_state_init(struct frame_state *state, const struct abi *abi,
		      const struct snapshot *snapshot, uint64_t code_mask)
{
	state->abi = abi;
	state->snapshot = snapshot;
	state->code_mask = code_mask;
	state->fault_address = 0;
	state->has_released_coroutine = false;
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
