/* The spaces of processes that no events tell of: as a caller has told them, or as /proc does. */
#pragma once

#include "pipeline/pipeline.h"
#include "pipeline/track/history.h"

/* The caller sets @pipeline, and leaves the rest zeros. */
struct atlas {
	const struct pipeline *pipeline;
	struct map told;   /* spaces, by process */
	struct map listed; /* listings, by process */
};

void atlas_deinit(struct atlas *atlas);

/* Opens the file of a user mapping, unless it has a build id to be found by. */
MUST_CHECK struct error *atlas_tell(struct atlas *atlas, uint32_t pid,
				    const struct mapping_event *mapping);
void atlas_forget(struct atlas *atlas, uint32_t pid);

/* Or NULL. */
struct space *atlas_told(const struct atlas *atlas, uint32_t pid);

/*
 * Gives what /proc listed at @time_ns or later. If it lists nothing now, that is the last that it
 * did, if any. The view is valid until the atlas is next used.
 */
MUST_CHECK struct error *atlas_list(struct atlas *atlas, uint32_t pid, uint64_t time_ns,
				    struct code_view *view);

/* Drops the listings that were made before @time_ns. */
MUST_CHECK struct error *atlas_sweep(struct atlas *atlas, uint64_t time_ns);
