#include "core/map.h"

#include <stdlib.h>
#include <string.h>

#define FIRST_CAPACITY 16

_Static_assert(sizeof(void *) == sizeof(uint64_t), "a slot's pointer and number must coincide");

static bool grow(struct map *map)
{
	struct map grown = { .capacity = MAX(map->capacity * 2, FIRST_CAPACITY),
			     .count = map->count };

	grown.slots = calloc(grown.capacity, sizeof(*grown.slots));
	if (!grown.slots)
		return false;
	map_for_each(slot, map)
		*map_probe(&grown, slot->key) = *slot;
	free(map->slots);
	*map = grown;
	return true;
}

bool map_set_number(struct map *map, uint64_t key, uint64_t number)
{
	struct map_slot *slot;

	if (map->count * 3 >= map->capacity * 2 && !grow(map))
		return false;
	slot = map_probe(map, key);
	map->count += !slot->number;
	*slot = (struct map_slot){ .key = key, .number = number };
	return true;
}

bool map_set(struct map *map, uint64_t key, const void *pointer)
{
	return map_set_number(map, key, (uintptr_t)pointer);
}

void *map_remove(struct map *map, uint64_t key)
{
	void *removed = map_get(map, key);
	size_t mask = map->capacity - 1, gap;

	if (!removed)
		return NULL;
	/* Later entries move back into the gap, but never to before the slot that they hash to. */
	gap = map_probe(map, key) - map->slots;
	for (size_t i = (gap + 1) & mask; map->slots[i].number; i = (i + 1) & mask) {
		size_t home = hash_pair(map->slots[i].key, 0) & mask;

		if (((i - home) & mask) >= ((i - gap) & mask)) {
			map->slots[gap] = map->slots[i];
			gap = i;
		}
	}
	map->slots[gap].number = 0;
	map->count--;
	return removed;
}

void map_clear(struct map *map)
{
	if (map->count)
		memset(map->slots, 0, map->capacity * sizeof(*map->slots));
	map->count = 0;
}

void map_deinit(struct map *map)
{
	free(map->slots);
	*map = (struct map){ 0 };
}

struct map_slot *map_next(const struct map *map, const struct map_slot *slot)
{
	for (size_t i = slot ? slot - map->slots + 1 : 0; i < map->capacity; i++) {
		if (map->slots[i].number)
			return &map->slots[i];
	}
	return NULL;
}
