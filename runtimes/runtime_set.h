/* The runtimes of one process. The set hands each frame to the instances that claim its code. */
#pragma once

#include "runtimes/runtime.h"
#include "unwind/unwinder.h"

/* All zeros is an empty one. */
struct runtime_set {
	VECTOR(struct runtime_instance) instances;
	struct unwind_hook hook; /* for the sample that was last begun */
};

/* Drops the instances whose code @mapping replaces, and adds one for each build that it has. */
MUST_CHECK struct error *runtime_set_map(struct runtime_set *set,
					 const struct mapping_event *mapping, struct image *image,
					 const struct runtime_build *builds);

/* Gives the empty set of a new process what its @parent has mapped. */
MUST_CHECK struct error *runtime_set_inherit(struct runtime_set *set,
					     const struct runtime_set *parent);

/* Makes the instances forget all that they have read. */
void runtime_set_forget(struct runtime_set *set);
void runtime_set_deinit(struct runtime_set *set);

/*
 * Begins a sample, which is then unwound with the set's hook. Its @calls are those of all walkers.
 */
MUST_CHECK struct error *runtime_set_begin(struct runtime_set *set,
					   const struct runtime_sample *sample);

/* The hook; or NULL if no runtime of the set needs one, since a walk is faster without. */
struct unwind_hook *runtime_set_hook(struct runtime_set *set);

/*
 * Then replaces native frames with those of the languages that are not in the mask @hidden. The
 * stack's new array is that of @frames, and its positions no longer apply.
 */
MUST_CHECK struct error *runtime_set_expand(struct runtime_set *set, uint32_t hidden,
					    struct unwound *unwound, frame_list *frames);

/* Asks every runtime about a @frame that has just been named. @set is its process's, or NULL. */
void runtime_set_mark_machinery(const struct runtime_set *set, struct frame *frame);
