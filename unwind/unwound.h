/* The result of unwinding one snapshot. */
#pragma once

#include "core/stack.h"

/* Where a frame is in the target. */
struct frame_position {
	uint64_t address;
	uint64_t stack_pointer; /* 0 if not known */
};

/* The arrays are valid until the unwinder's next use. */
struct unwound {
	struct stack stack;
	const struct frame_position *positions; /* one for each frame */
	uint64_t unmapped_address;		/* if the stack ended at one; else 0 */
};
