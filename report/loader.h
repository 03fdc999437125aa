/*
 * Loads the events of one or more recordings into a profile that is ready to be shown.
 *
 * The caller replays each recording, with the loader's catalog, into its summary stage. The events
 * go on from there through the wait stage to the profile's.
 */
#pragma once

#include "report/selection.h"
#include "report/view_format.h"
#include "report/waits.h"

/* All zeros needs no deinit, and allows one. */
struct loader {
	struct catalog catalog;
	struct stage *summary, *waits, *profile;
	const char *separator; /* between the recordings' paths in the title */
	struct buffer title;
};

MUST_CHECK struct error *loader_init(struct loader *loader, const struct profile_options *profile,
				     const struct wait_options *waits);
void loader_deinit(struct loader *loader);

/*
 * Applies @selection, once the @count recordings at @paths have been read. Sets the profile, the
 * summary and the title of @view, and tells its notes if no sample is left.
 */
MUST_CHECK struct error *loader_finish(struct loader *loader, const struct selection *selection,
				       const char *const *paths, size_t count, struct view *view);

/* For a profile that tells locks apart: says why, if it has samples and no lock. */
void loader_note_lack_of_locks(const struct loader *loader, struct notes *notes);

/* Says how many stacks are not whole, if any. It is for a view that does not show the summary. */
void loader_note_broken_stacks(const struct loader *loader, struct notes *notes);
