/* The registers that are known in one frame, and the copied stack, from which its rule reads. */
#pragma once

#include "core/snapshot.h"
#include "unwind/abi.h"

enum eval_result {
	EVAL_OK,
	EVAL_UNKNOWN, /* a register is not known, or the rule makes no sense */
	EVAL_OUTSIDE, /* the snapshot does not have @fault_address */
	EVAL_MISSING, /* the page of @fault_address could not be copied */
};

struct frame_state {
	const struct abi *abi;
	const struct snapshot *snapshot;
	uint64_t code_mask; /* what is left of a return address without its signature */
	uint64_t fault_address;
	bool has_released_coroutine; /* in some callee of the frame */
	uint64_t known;		     /* a bit for each of @registers */
	uint64_t registers[ARCH_REGISTER_COUNT];
};

/* The state in the snapshot's innermost frame. */
void frame_state_init(struct frame_state *state, const struct abi *abi,
		      const struct snapshot *snapshot, uint64_t code_mask);

static inline uint64_t frame_state_sp(const struct frame_state *state)
{
	return state->registers[state->abi->stack_pointer];
}

enum eval_result frame_state_register(const struct frame_state *state, uint64_t number,
				      uint64_t *value);
enum eval_result frame_state_load(struct frame_state *state, uint64_t address, size_t size,
				  uint64_t *value);
