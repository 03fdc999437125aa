/* Keeps one copy of each distinct DWARF expression, so that equal rules stay equal as bytes. */
#pragma once

#include <elfutils/libdw.h>

#include "core/arena.h"
#include "core/table.h"

/* All zeros is an empty one. */
struct expression_pool {
	struct table distinct;
	struct arena arena;
};

/* Gives a copy of @ops that lasts as long as @pool; or NULL, without memory. */
const Dwarf_Op *expression_pool_add(struct expression_pool *pool, const Dwarf_Op *ops,
				    size_t count);
void expression_pool_deinit(struct expression_pool *pool);
