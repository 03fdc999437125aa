/*
 * Tells whether a file was still loaded at a live sample. Nothing tells of an unmapping, so a space
 * may have the code of a library that is gone, and whose addresses hold something else by now.
 */
#pragma once

#include "core/map.h"
#include "modules/space.h"

/* All zeros is one that knows nothing yet. */
struct loaded_files {
	struct map times; /* by process and mapping: until when it is known to have been there */
};

void loaded_files_deinit(struct loaded_files *files);

/*
 * @event is an unwound sample, whose space has @mapping. The result is false if nothing proves it.
 */
MUST_CHECK struct error *loaded_files_check(struct loaded_files *files, const struct event *event,
					    const struct mapping *mapping, bool *is_loaded);
