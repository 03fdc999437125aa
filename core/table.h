/* A hash set of objects that hold their own keys, for interning. All zeros is an empty one. */
#pragma once

#include "core/hash.h"

struct table_slot {
	uint64_t hash;
	void *item; /* NULL in a free slot */
};

struct table {
	struct table_slot *slots;
	size_t capacity; /* zero or a power of two */
	size_t count;
};

static inline void *table_find(const struct table *table, uint64_t hash,
			       bool (*matches)(const void *item, const void *key), const void *key)
{
	size_t mask = table->capacity - 1;

	if (!table->count)
		return NULL;
	for (size_t i = hash & mask; table->slots[i].item; i = (i + 1) & mask) {
		if (table->slots[i].hash == hash && matches(table->slots[i].item, key))
			return table->slots[i].item;
	}
	return NULL;
}

/* Adds an item that is not there yet. The table does not own it. Returns false without memory. */
MUST_CHECK bool table_add(struct table *table, uint64_t hash, void *item);

/* Asks @keeps about each item, once, and removes those that it refuses. It may free them. */
void table_filter(struct table *table, bool (*keeps)(void *item, void *context), void *context);
void table_deinit(struct table *table);
