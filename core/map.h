/* A hash map from a 64-bit key to a number or a pointer that is not zero. All zeros is empty. */
#pragma once

#include "core/hash.h"

struct map_slot {
	uint64_t key;
	union {
		uint64_t number; /* zero in a free slot */
		void *pointer;
	};
};

struct map {
	struct map_slot *slots;
	size_t capacity; /* zero or a power of two */
	size_t count;
};

/* One key made of two ids. */
static inline uint64_t map_key(uint32_t high, uint32_t low)
{
	return (uint64_t)high << 32 | low;
}

/* The slot that holds @key, or the free one where it belongs. The map must have slots. */
static inline struct map_slot *map_probe(const struct map *map, uint64_t key)
{
	size_t index = hash_pair(key, 0) & (map->capacity - 1);

	while (map->slots[index].number && map->slots[index].key != key)
		index = (index + 1) & (map->capacity - 1);
	return &map->slots[index];
}

static inline uint64_t map_get_number(const struct map *map, uint64_t key)
{
	return map->count ? map_probe(map, key)->number : 0;
}

static inline void *map_get(const struct map *map, uint64_t key)
{
	return map->count ? map_probe(map, key)->pointer : NULL;
}

/* These add or replace, and return false without memory. */
MUST_CHECK bool map_set_number(struct map *map, uint64_t key, uint64_t number);
MUST_CHECK bool map_set(struct map *map, uint64_t key, const void *pointer);

/* Returns the pointer that @key had, if any. */
void *map_remove(struct map *map, uint64_t key);
void map_clear(struct map *map);
void map_deinit(struct map *map);

/* The first used slot after @slot, or from the start if that is NULL. */
struct map_slot *map_next(const struct map *map, const struct map_slot *slot);

/* Declares @slot as a pointer to each used slot, in no order. The map must not change meanwhile. */
#define map_for_each(slot, map) \
	for (struct map_slot *slot = map_next(map, NULL); slot; (slot) = map_next(map, slot))
