/* The spaces of processes that no events tell of: as a caller has told them, or as /proc does. */
#pragma once

#include "modules/store.h"
#include "pipeline/track/history.h"

/* The owner sets the first four, and leaves the rest zeros. */
struct unfollowed {
	struct catalog *catalog;
	struct store *store;
	struct notes *notes;
	uint64_t *last_tag; /* as for space_new() */
	struct map told;    /* spaces, by process */
	struct map listed;  /* listings, by process */
};

void unfollowed_deinit(struct unfollowed *unfollowed);

/* Opens the file of a user mapping, unless it has a build id to be found by. */
MUST_CHECK struct error *unfollowed_tell(struct unfollowed *unfollowed, uint32_t pid,
					 const struct mapping_event *mapping);
void unfollowed_forget(struct unfollowed *unfollowed, uint32_t pid);

/*
 * Gives what /proc listed at @time_ns or later. If it lists nothing now, that is the last that it
 * did, if any. The view is valid until the next call.
 */
MUST_CHECK struct error *unfollowed_list(struct unfollowed *unfollowed, uint32_t pid,
					 uint64_t time_ns, struct code_view *view);

/* Drops the listings that were made before @time_ns. */
MUST_CHECK struct error *unfollowed_sweep(struct unfollowed *unfollowed, uint64_t time_ns);
