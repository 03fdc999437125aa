/*
 * Names the frames of code that was announced through gdb's JIT interface. The objects are read
 * before their samples come, so no name arrives late, and the function itself chooses the variant.
 */
#pragma once

#include "modules/jit/debug_object.h"
#include "symbols/namer.h"

/* The DWARF of only this many objects is kept open. */
#define OBJECT_NAMES_MAX_OPEN 64

/* The owner sets the first, and leaves the rest zeros. */
struct object_names {
	struct namer *namer;

	VECTOR(struct frame *) latest; /* the last variant, by the id of the unwinder's frame */
	struct image *open[OBJECT_NAMES_MAX_OPEN]; /* held */
	size_t opened_count;
};

/* Replaces the unwinder's *@frame, which is in @function, with a named variant. */
MUST_CHECK struct error *object_names_replace(struct object_names *names,
					      const struct debug_function *function,
					      struct frame **frame);

/* As forget_frames() in struct stage. */
void object_names_forget_frames(struct object_names *names);
void object_names_deinit(struct object_names *names);
