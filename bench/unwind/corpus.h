/* The snapshots of a recording that was made with --raw-stacks, in memory with their spaces. */
#pragma once

#include "core/catalog.h"
#include "core/stage.h"
#include "modules/store.h"
#include "pipeline/track/tracker.h"

struct capture {
	struct snapshot snapshot;
	struct space *space;
};

struct corpus {
	VECTOR(struct capture) captures;
	struct store *store; /* has the images of the spaces' modules */

	struct catalog catalog;
	struct arena bytes;
	struct tracker *tracker;
	struct stage sink;
};

/* @corpus starts as all zeros, and is to be deinitialised even if this fails. */
MUST_CHECK struct error *corpus_load(struct corpus *corpus, const char *path);
void corpus_deinit(struct corpus *corpus);

/* What the loader added to the addresses of @image, which @mapping maps. */
uint64_t corpus_load_bias(const struct mapping *mapping, const struct image *image);
