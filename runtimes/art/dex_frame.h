/* Names the frame of an interpreted method, from the dex files whose extents hold its dex pc. */
#pragma once

#include "core/catalog.h"
#include "runtimes/art/dex.h"
#include "runtimes/language.h"

/* Where a dex pc is in one dex file. */
struct dex_match {
	struct dex *dex;
	struct dex_code code;
};

typedef VECTOR(struct dex_match) dex_matches;

/* Adds a match, if @offset in the extent of @dex is an instruction. */
MUST_CHECK struct error *dex_matches_try(dex_matches *matches, struct dex *dex, uint64_t offset);

/*
 * Gives the frame at @offset in @module. If it has no name yet, @matches may give one: "a or b" if
 * methods share the code. Without @is_exact, the dex pc is only the method's start, and gives no
 * line.
 */
MUST_CHECK struct error *dex_frame_make(struct catalog *catalog, struct frame key,
					const dex_matches *matches, bool is_exact,
					struct frame **frame);

/* The frame for every interpreted method that cannot be named, or NULL without memory. */
struct frame *dex_frame_unknown(struct catalog *catalog);

static inline bool dex_frame_is_exact(const struct frame *frame)
{
	return frame->method == FOUND_IN_REGISTERS;
}
