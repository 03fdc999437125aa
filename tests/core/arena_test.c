#include "core/arena.h"
#include "tests/support/unit.h"

#define OBJECTS 200

TEST(objects_are_aligned_and_apart_even_after_a_reset)
{
	CLEANUP(arena_deinit) struct arena arena = { 0 };
	uint8_t *objects[OBJECTS];

	for (size_t unit = 1; unit < 10000; unit *= 17) {
		for (size_t i = 0; i < OBJECTS; i++) {
			objects[i] = arena_alloc(&arena, i * unit + 1);
			ck_assert(objects[i] && (uintptr_t)objects[i] % 8 == 0);
			objects[i][0] = objects[i][i * unit] = i;
		}
		for (size_t i = 0; i < OBJECTS; i++)
			ck_assert(objects[i][0] == i && objects[i][i * unit] == i);
		arena_reset(&arena);
	}
}

TEST(arena_string_gains_a_nul)
{
	CLEANUP(arena_deinit) struct arena arena = { 0 };

	ck_assert_pstr_eq(arena_string(&arena, "abcdef", 3), "abc");
}
