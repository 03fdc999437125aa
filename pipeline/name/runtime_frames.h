/* Shows each new frame to the runtimes, which mark their machinery, and take over compiled
 * functions. */
#pragma once

#include "runtimes/runtime_set.h"

/* All zeros is an empty one. */
struct runtime_frames {
	frame_list translations; /* by the ids of native frames; NULL for one that stays */
	frame_list frames;
};

/* Must see each frame once it has its name. @set is that of its process, or NULL. */
MUST_CHECK struct error *runtime_frames_note(struct runtime_frames *self, struct catalog *catalog,
					     const struct runtime_set *set, struct frame *frame);

/* The stack's new frames are valid until the next call. */
MUST_CHECK struct error *runtime_frames_replace(struct runtime_frames *self, struct stack *stack);

/* Leaves it empty. */
void runtime_frames_deinit(struct runtime_frames *self);
