#include "tests/fuzz/targets.h"
#include "tests/support/unit.h"

TEST(v8_heap_with_any_byte_damaged_does_no_harm)
{
	OWNED(fclose) FILE *file = fopen("tests/fuzz/inputs/v8_memory-all-tiers", "re");
	CLEANUP(buffer_deinit) struct buffer heap = { 0 };

	ck_assert_ptr_nonnull(file);
	heap.size = fread(buffer_room(&heap, 16 * KIB), 1, 16 * KIB, file);
	assert_ok(fuzz_v8_memory(cursor_over(heap.bytes, heap.size)));
	ck_assert_uint_lt(fuzz_flip_each_byte(fuzz_v8_memory, &heap), heap.size);
}
