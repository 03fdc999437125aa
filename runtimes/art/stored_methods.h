/*
 * Names the dex pcs in a file of simpleperf's, which lists the mappings of dex files too. Nothing
 * there identifies their contents, so only the files under --symfs are used.
 */
#pragma once

#include "modules/space.h"
#include "runtimes/art/dex_frame.h"
#include "runtimes/art/dex_pool.h"

/* The caller sets the first three fields, and leaves the rest zeros. */
struct stored_methods {
	struct dex_pool *pool;
	struct catalog *catalog;
	const char *symfs; /* or NULL */

	struct map searched; /* the ids of modules */
	VECTOR(struct stored_dex {
		const struct module *module;
		struct dex *dex;
	}) files;
	dex_matches matches;
};

/* Gives NULL if @space has no file at @dex_pc. The frame may have no name. */
MUST_CHECK struct error *stored_methods_find(struct stored_methods *methods,
					     const struct space *space, uint64_t dex_pc,
					     bool is_exact, struct frame **frame);
void stored_methods_deinit(struct stored_methods *methods);
