#include "report/keys.h"

#include <string.h>

struct numbered_key {
	struct key key;
	uint32_t number;
};

static bool matches(const void *item, const void *key)
{
	return memcmp(item, key, sizeof(struct key)) == 0;
}

bool keys_number(struct keys *keys, struct key key, uint32_t *number)
{
	uint64_t hash = hash_bytes(&key, sizeof(key));
	struct numbered_key *known = table_find(&keys->index, hash, matches, &key);

	if (!known) {
		struct numbered_key fresh = { key, keys->index.count };

		known = arena_copy(&keys->arena, &fresh, sizeof(fresh));
		if (!known || !table_add(&keys->index, hash, known))
			return false;
	}
	*number = known->number;
	return true;
}

void keys_deinit(struct keys *keys)
{
	table_deinit(&keys->index);
	arena_deinit(&keys->arena);
}
