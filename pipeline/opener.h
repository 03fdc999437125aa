/* The open stage gives each live mapping its image, while the file can still be had. */
#pragma once

#include "core/batch.h"
#include "modules/store.h"

/* A file that cannot be opened is no failure: stacks end at it, and say so. */
MUST_CHECK struct error *opener_open(struct store *store, struct batch *batch, struct notes *notes);

/* Releases the images that opener_open() put into @batch. */
void opener_release(struct batch *batch);
