/*
 * Names generated code at once, by what its process has said so far. It is for samples that pass by
 * the track stages, and whose sink cannot wait for a later name.
 */
#pragma once

#include "core/catalog.h"
#include "core/stage.h"
#include "modules/jit/jit.h"

struct jit_lookup {
	struct catalog *catalog;
	struct jit *jit;
};

/* Takes @jit, which may be NULL, for the next sample, and reads its files up to @time_ns. */
MUST_CHECK struct error *jit_lookup_use(struct jit_lookup *lookup, struct jit *jit,
					uint64_t time_ns);

/* Replaces a frame of generated code with one that has the name that it had at @time_ns. */
MUST_CHECK struct error *jit_lookup_frame(const struct jit_lookup *lookup, uint64_t time_ns,
					  struct frame **frame);

/* Does that for each frame of each sample. */
struct stage *jit_lookup_stage_new(const struct jit_lookup *lookup);
