/*
 * A live sink that keeps only the latest samples, for another thread to look at.
 *
 * Time is cut into slices. Each is a merged profile with a catalog of its own, so it needs nothing
 * of the pipeline's, and all its memory is freed when it expires.
 */
#pragma once

#include "report/merged_profile.h"

struct recent_options {
	uint64_t slice_ns;
	uint64_t window_ns; /* the slices that fit in this are kept, and always the last */
	struct profile_options profile;
};

/* All zeros needs no deinit, and allows one. */
struct recent_view {
	struct merged_profile merged;
	uint64_t duration_ns;
	uint64_t lost;
	uint64_t revision; /* rises with each change; 0 before the first slice */
};

/* @catalog is the pipeline's, and must outlive the stage. */
struct stage *recent_stage_new(struct catalog *catalog, const struct recent_options *options);

/* Any thread may call these. recent_look() replaces what @view held. */
uint64_t recent_revision(struct stage *stage);
MUST_CHECK struct error *recent_look(struct stage *stage, struct recent_view *view);
void recent_forget(struct stage *stage);
