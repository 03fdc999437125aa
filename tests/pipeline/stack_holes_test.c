#include "pipeline/unwind/stack_holes.h"

#include <sys/mman.h>

#include "tests/support/unit.h"

#define STACK_BYTES MIB
#define PAGE_COUNT (STACK_BYTES / SNAPSHOT_PAGE_SIZE)

/* Whether many samples of an untouched stack, with this process's ids, get it read. */
static bool is_filled(bool has_foreign_ids)
{
	void *stack = mmap(NULL, STACK_BYTES, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	uint8_t missing[PAGE_COUNT], resident[PAGE_COUNT];
	const struct snapshot snapshot = { .live_bytes = STACK_BYTES,
					   .range_count = 1,
					   .ranges = { { (uintptr_t)stack, NULL, STACK_BYTES,
							 missing } } };
	struct event event = { EVENT_SAMPLE, getpid(), getpid(), NS_PER_S,
			       .sample = { .snapshot = &snapshot,
					   .has_foreign_ids = has_foreign_ids } };
	CLEANUP(stack_holes_deinit) struct stack_holes holes = { 0 };

	memset(missing, 1, sizeof(missing));
	for (int i = 0; i < 100; i++)
		assert_ok(stack_holes_take(&holes, &event));
	ck_assert_int_eq(mincore(stack, STACK_BYTES, resident), 0);
	munmap(stack, STACK_BYTES);
	return resident[0] & 1;
}

TEST(holes_are_not_filled_in_a_process_that_only_has_the_sampled_id)
{
	ck_assert(is_filled(false));
	ck_assert(!is_filled(true));
}
