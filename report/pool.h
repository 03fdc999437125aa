/* A profile with a catalog of its own, to which other profiles are added. All zeros is empty. */
#pragma once

#include "report/keys.h"
#include "report/profile.h"

struct pool {
	struct profile profile;
	struct catalog catalog;
	struct keys context_keys;
	struct map stack_index; /* from context and chain to the index plus one */
};

/*
 * Copies all that @from holds, which may then go. Events match by their index. A frame keeps the
 * name that it came with first. Afterwards the pool must not move.
 */
MUST_CHECK struct error *pool_add(struct pool *pool, const struct profile *from);
void pool_deinit(struct pool *pool);
