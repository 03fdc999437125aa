#include "core/snapshot.h"
#include "tests/support/unit.h"

/* Eight bytes of one page, a missing page, and eight bytes of a third; then another stack. */
static const uint8_t stack[8 + SNAPSHOT_PAGE_SIZE + 8] = { 1, 2, [8 + SNAPSHOT_PAGE_SIZE] = 3 };
static const uint8_t missing[] = { 0, 1, 0 };
static const uint8_t other_stack[] = { 4, 0 };
static const struct snapshot snapshot = {
	.range_count = 2,
	.ranges = { { 0x1ff8, stack, sizeof(stack), missing }, { 0x9000, other_stack, 2 } },
};

static const struct {
	uint64_t address;
	size_t size;
	enum snapshot_result result;
	uint64_t value;
} reads[] = {
	{ 0x1ff8, 8, SNAPSHOT_READ, 0x0201 }, { 0x3000, 8, SNAPSHOT_READ, 3 },
	{ 0x9000, 2, SNAPSHOT_READ, 4 },      { 0x1ff9, 8, SNAPSHOT_MISSING },
	{ 0x2fff, 8, SNAPSHOT_MISSING },      { 0x1ff7, 8, SNAPSHOT_OUTSIDE },
	{ 0x3001, 8, SNAPSHOT_OUTSIDE },      { UINT64_MAX, 8, SNAPSHOT_OUTSIDE },
};

TEST_ROWS(read_tells_missing_pages_from_the_end_of_the_copy, ARRAY_SIZE(reads))
{
	uint64_t value;

	ck_assert_int_eq(snapshot_read(&snapshot, reads[row].address, reads[row].size, &value),
			 reads[row].result);
	ck_assert_uint_eq(value, reads[row].value);
}

TEST(range_counts_each_page_that_it_touches)
{
	ck_assert_uint_eq(snapshot_range_pages(&snapshot.ranges[0]), 3);
	ck_assert_uint_eq(snapshot_range_pages(&snapshot.ranges[1]), 1);
}
