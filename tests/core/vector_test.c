#include "core/vector.h"
#include "tests/support/unit.h"

TEST(rank_counts_the_keys_up_to_a_value)
{
	static const uint64_t keys[] = { 30, UINT64_MAX, 10, 20, 20 };
	CLEANUP(vector_deinit) VECTOR(uint64_t) vector = { 0 };

	ck_assert_uint_eq(vector_rank(&vector, 10), 0);
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		ck_assert(vector_push(&vector, keys[i]));
	vector_sort(&vector, vector_compare_keys);
	ck_assert_uint_eq(vector_rank(&vector, 9), 0);
	ck_assert_uint_eq(vector_rank(&vector, 10), 1);
	ck_assert_uint_eq(vector_rank(&vector, 29), 3);
	ck_assert_uint_eq(vector_rank(&vector, UINT64_MAX), 5);
}

TEST(extending_adds_zeros_and_never_shrinks)
{
	CLEANUP(vector_deinit) VECTOR(int) vector = { 0 };
	int sum = 0;

	ck_assert(vector_push(&vector, 7));
	ck_assert(vector_extend(&vector, 1000));
	ck_assert(vector_extend(&vector, 2));
	vector_for_each(item, &vector)
		sum += *item;
	ck_assert_uint_eq(vector.count, 1000);
	ck_assert_int_eq(sum, 7);
}
