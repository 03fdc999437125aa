/*
 * Where a linker folded several functions into one, only the caller tells which of them ran. This
 * puts in such a frame's place the variant of it that has the called function's name.
 */
#pragma once

#include "core/map.h"
#include "symbols/namer.h"

/* All zeros is an empty one. */
struct folded_frames {
	VECTOR(bool) is_folded; /* by the frames' ids */
	struct map variants;	/* by the ids of such a frame and of its caller */
	VECTOR(struct frame *) frames;
};

/* Must see each frame once it has its name. */
MUST_CHECK struct error *folded_frames_note(struct folded_frames *folded,
					    const struct frame *frame);

/* The stack's new frames are valid until the next call. */
MUST_CHECK struct error *folded_frames_replace(struct folded_frames *folded, struct namer *namer,
					       struct stack *stack);

/* Leaves it empty. */
void folded_frames_deinit(struct folded_frames *folded);
