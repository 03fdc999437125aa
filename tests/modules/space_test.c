#include "modules/space.h"

#include "tests/support/unit.h"

#define PAGES 40
#define PAGE UINT64_C(4096)

static void map(struct space **space, uint64_t first, uint64_t end, uint64_t file_offset)
{
	const struct mapping mapping = { .start = first * PAGE,
					 .end = end * PAGE,
					 .file_offset = file_offset,
					 .kind = FRAME_USER };

	assert_ok(space_map(space, &mapping));
}

/* 0 if nothing is mapped there. */
static uint64_t offset_at(const struct space *space, uint64_t address)
{
	const struct mapping *mapping = space_find(space, address);

	return mapping ? mapping_frame_offset(mapping, address) : 0;
}

TEST_ROWS(space_agrees_with_a_table_of_pages, 20)
{
	uint64_t tags = 0, offsets[PAGES] = { 0 };
	OWNED(space_release) struct space *space = space_new(&tags);
	unsigned seed = row;

	for (uint64_t round = 1; round < 30; round++) {
		uint64_t first = rand_r(&seed) % (PAGES - 8), end = first + rand_r(&seed) % 9;

		map(&space, first, end, round * MIB);
		for (uint64_t page = first; page < end; page++)
			offsets[page] = round * MIB + (page - first) * PAGE;
		for (uint64_t page = 0; page < PAGES; page++) {
			ck_assert_uint_eq(offset_at(space, page * PAGE), offsets[page]);
			ck_assert_uint_eq(offset_at(space, page * PAGE + PAGE - 1),
					  offsets[page] ? offsets[page] + PAGE - 1 : 0);
		}
	}
}

TEST(space_does_not_change_under_its_holder)
{
	uint64_t tags = 0;
	OWNED(space_release) struct space *space = space_new(&tags);
	OWNED(space_release) struct space *held = NULL;

	map(&space, 1, 2, MIB);
	held = space_hold(space);
	map(&space, 1, 3, 2 * MIB);
	ck_assert_uint_eq(offset_at(held, PAGE), MIB);
	ck_assert_uint_eq(offset_at(held, 2 * PAGE), 0);
	ck_assert_uint_eq(offset_at(space, PAGE), 2 * MIB);
	ck_assert_uint_ne(space->tag, held->tag);
}

TEST(space_gets_a_new_tag_only_when_a_mapping_is_replaced)
{
	uint64_t tags = 0, tag;
	OWNED(space_release) struct space *space = space_new(&tags);

	map(&space, 4, 8, MIB);
	tag = space->tag;
	map(&space, 8, 9, 2 * MIB);
	map(&space, 3, 4, 3 * MIB);
	ck_assert_uint_eq(space->tag, tag);
	map(&space, 5, 6, 4 * MIB);
	ck_assert_uint_ne(space->tag, tag);
}
