#include "core/stack_pages.h"

#include "core/batch.h"
#include "pipeline/live/shed.h"
#include "tests/support/unit.h"

#define PAGE ((size_t)SNAPSHOT_PAGE_SIZE)
#define START (0x7000 + 100)
#define SIZE (10 * PAGE)

static uint8_t memory[SIZE];

static struct snapshot_range fill(void)
{
	for (size_t i = 0; i < SIZE; i++)
		memory[i] = 1 + i % 251;
	return (struct snapshot_range){ .address = START, .bytes = memory, .size = SIZE };
}

static void assert_has_memory(const struct stack_pages *pages)
{
	static uint8_t copy[SIZE];

	stack_pages_read(pages, START, copy, SIZE);
	ck_assert_mem_eq(copy, memory, SIZE);
}

TEST(later_copy_shares_only_the_pages_that_are_equal)
{
	const struct snapshot_range range = fill();
	size_t first_bytes = 0, second_bytes = 0;
	struct stack_pages *first = stack_pages_new(&range, NULL, &first_bytes), *second;

	memory[7 * PAGE] ^= 1;
	second = stack_pages_new(&range, first, &second_bytes);
	ck_assert_uint_ge(first_bytes, SIZE);
	ck_assert_uint_lt(second_bytes, 2 * PAGE);

	memory[7 * PAGE] ^= 1;
	assert_has_memory(first);
	stack_pages_release(first);
	memory[7 * PAGE] ^= 1;
	assert_has_memory(second);
	stack_pages_release(second);
}

TEST(stack_that_has_grown_within_a_page_gets_its_new_bytes)
{
	const struct snapshot_range range = fill();
	const struct snapshot_range shorter = { START + 64, memory + 64, SIZE - 64 };
	size_t bytes = 0;
	struct stack_pages *first = stack_pages_new(&shorter, NULL, &bytes);
	struct stack_pages *second = stack_pages_new(&range, first, &bytes);

	assert_has_memory(second);
	stack_pages_release(first);
	stack_pages_release(second);
}

TEST(pages_of_zeros_take_no_memory)
{
	const struct snapshot_range range = fill();
	struct stack_pages *pages;
	size_t bytes = 0;

	memset(memory + 8, 0, SIZE - 16);
	pages = stack_pages_new(&range, NULL, &bytes);
	ck_assert_uint_lt(bytes, 3 * PAGE);
	assert_has_memory(pages);
	stack_pages_release(pages);
}

TEST(shedding_keeps_the_inner_bytes_and_lets_go_of_the_pages)
{
	struct snapshot snapshot = { .range_count = 1, .ranges = { fill() } };
	const struct event event = { .type = EVENT_SAMPLE, .sample.snapshot = &snapshot };
	CLEANUP(batch_deinit) struct batch batch = { 0 };
	CLEANUP(batch_deinit) struct batch light = { 0 };
	struct snapshot_range *range = &snapshot.ranges[0];

	range->pages = stack_pages_new(range, NULL, &batch.page_bytes);
	range->bytes = NULL;
	ck_assert_ptr_null(batch_add(&batch, &event));
	stack_pages_release(range->pages);
	ck_assert_ptr_null(shed(&batch, SHED_STACKS, 0, &light));

	snapshot = *light.entries.items[0].event->sample.snapshot;
	ck_assert_uint_eq(light.held.count, 0);
	ck_assert_uint_eq(range->size, SHED_STACK_BYTES);
	ck_assert_mem_eq(range->bytes, memory, SHED_STACK_BYTES);
}
