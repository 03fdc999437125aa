/* The open dex files. Every app maps those of the framework, so processes share them. */
#pragma once

#include "runtimes/art/dex.h"

/* All zeros is an empty one. It is empty again when all its files have been released. */
struct dex_pool {
	struct pooled_dex *first;
};

/*
 * Gives a reference to the dex file whose extent is at @file_offset of @fd, which stays the
 * caller's. Gives NULL unless @header is there.
 */
MUST_CHECK struct error *dex_pool_open(struct dex_pool *pool, int fd, uint64_t file_offset,
				       const struct dex_header *header, struct dex **dex);

/* The same for an extent in @memory, which this owns even if it fails. It is not shared. */
MUST_CHECK struct error *dex_pool_adopt(struct dex_pool *pool, uint8_t *memory,
					const struct dex_header *header, struct dex **dex);

/* @dex may be NULL. */
void dex_pool_release(struct dex_pool *pool, struct dex *dex);
