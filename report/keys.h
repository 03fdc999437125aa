/* Numbers distinct keys of a few words from 0, in the order they are met. All zeros is empty. */
#pragma once

#include "core/arena.h"
#include "core/table.h"

struct key {
	uint64_t words[4];
};

struct keys {
	struct table index;
	struct arena arena;
};

/* A new key's @number is the count of those before it. Returns false without memory. */
MUST_CHECK bool keys_number(struct keys *keys, struct key key, uint32_t *number);
void keys_deinit(struct keys *keys);
