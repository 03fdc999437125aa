/* A guide knows how to leave the frames of a runtime whose code has no CFI, or the wrong one. */
#pragma once

#include "core/snapshot.h"
#include "core/stack.h"

/* A frame, as far as the unwinder has restored its registers. */
struct guided_frame {
	const struct frame *frame;
	uint64_t address;
	uint64_t known_registers;
	const uint64_t *registers;
};

/* Where a frame has its caller's state. A place is an address in the stack. */
struct way_out {
	uint64_t caller_stack_pointer;
	uint64_t return_address_place;	      /* 0 if it is in the link register */
	uint64_t places[ARCH_REGISTER_COUNT]; /* 0 for a register that is as the caller had it */
};

enum guidance {
	GUIDE_HAS_NO_VIEW, /* the usual rules apply */
	GUIDE_PROPOSES,
	GUIDE_GIVES_UP, /* the usual rules would go astray */
};

struct guide {
	/* @way is all zeros. While proposals lead nowhere, it is asked with the next @attempt. */
	enum guidance (*leave)(struct guide *guide, const struct guided_frame *frame,
			       unsigned attempt, struct way_out *way);
};
