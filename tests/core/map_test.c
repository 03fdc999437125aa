#include "core/chains.h"
#include "core/map.h"
#include "tests/support/unit.h"

#define KEYS 500

TEST(map_agrees_with_an_array_through_random_changes)
{
	static int values[KEYS];
	CLEANUP(map_deinit) struct map map = { 0 };
	int *model[KEYS] = { 0 };
	unsigned seed = 1;
	size_t count = 0, wrong = 0;

	for (int step = 0; step < 100000; step++) {
		uint64_t key = rand_r(&seed) % KEYS;

		if (rand_r(&seed) % 2) {
			model[key] = &values[rand_r(&seed) % KEYS];
			wrong += !map_set(&map, key << 12, model[key]);
		} else {
			wrong += map_remove(&map, key << 12) != model[key];
			model[key] = NULL;
		}
	}
	ck_assert_uint_eq(wrong, 0);
	for (uint64_t key = 0; key < KEYS; key++) {
		ck_assert_ptr_eq(map_get(&map, key << 12), model[key]);
		count += model[key] != NULL;
	}
	ck_assert_uint_eq(map.count, count);
}

TEST(walking_a_map_visits_each_key_once)
{
	CLEANUP(map_deinit) struct map map = { 0 };
	uint64_t sum = 0;

	for (uint64_t key = 0; key <= 100; key++)
		ck_assert(map_set_number(&map, key, 1));
	map_for_each(slot, &map)
		sum += slot->key;
	ck_assert_uint_eq(sum, 5050);
	map_clear(&map);
	ck_assert_ptr_null(map_next(&map, NULL));
}

TEST(empty_map_holds_nothing)
{
	struct map map = { 0 };

	ck_assert_ptr_null(map_get(&map, 0));
	ck_assert_ptr_null(map_remove(&map, 0));
	ck_assert_ptr_null(map_next(&map, NULL));
}

TEST(chains_share_their_common_callers)
{
	CLEANUP(chains_deinit) struct chains chains = { 0 };
	uint32_t root = chains_extend(&chains, CHAIN_EMPTY, 0);
	uint32_t left = chains_extend(&chains, root, 7), right = chains_extend(&chains, root, 8);

	ck_assert_uint_eq(chains_extend(&chains, root, 7), left);
	ck_assert_uint_eq(chains_extend(&chains, root, 8), right);
	ck_assert_uint_eq(chains_node(&chains, right)->parent, root);
	ck_assert_uint_eq(chains_node(&chains, right)->item, 8);
	ck_assert_uint_eq(chains.nodes.count, 3);
}
