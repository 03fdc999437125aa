#include "core/regions.h"

#include "tests/support/unit.h"

#define ADDRESSES 3000

struct item {
	uint64_t start, end, file_offset;
	int *copies;
};

static void hold(const void *item)
{
	++*((const struct item *)item)->copies;
}

static void release(const void *item)
{
	--*((const struct item *)item)->copies;
}

static const struct region_type type = { sizeof(struct item), hold, release };

/* What is expected: the offset in the file at each address, or 0. */
struct model {
	uint64_t offsets[ADDRESSES];
};

static void put(struct regions *regions, struct model *model, struct item item)
{
	ck_assert(regions_put(regions, &item));
	for (uint64_t address = item.start; address < item.end; address++)
		model->offsets[address] = item.file_offset + address - item.start;
}

static uint64_t offset_in(const struct item *item, uint64_t address)
{
	return item ? item->file_offset + address - item->start : 0;
}

static void assert_agrees(const struct regions *regions, const struct model *model)
{
	struct model found = { 0 }, listed = { 0 };
	uint64_t count = 0, last_end = 0;

	for (uint64_t address = 0; address < ADDRESSES; address++)
		found.offsets[address] = offset_in(regions_find(regions, address), address);
	regions_for_each(struct item, item, regions) {
		ck_assert(last_end <= item->start && item->start < item->end &&
			  regions_last_within(regions, last_end, item->end) == item &&
			  !regions_last_within(regions, last_end, item->start));
		for (uint64_t address = item->start; address < item->end; address++)
			listed.offsets[address] = offset_in(item, address);
		last_end = item->end;
		count++;
	}
	ck_assert_mem_eq(&found, model, sizeof(*model));
	ck_assert_mem_eq(&listed, model, sizeof(*model));
	ck_assert_uint_eq(regions->total, count);
}

/* Most items are short, so that there are many runs; a few reach over several runs. */
TEST_ROWS(regions_and_their_copies_agree_with_a_table_of_addresses, 4)
{
	struct regions regions = { .type = &type }, copy = { .type = &type };
	struct model model = { 0 }, copied = { 0 };
	size_t most_runs = 0;
	unsigned seed = row;
	int copies = 0;

	for (uint64_t round = 1; round <= 5000; round++) {
		uint64_t start = rand_r(&seed) % ADDRESSES;
		uint64_t end = start + 1 + rand_r(&seed) % (round % 500 ? 4 : ADDRESSES / 2);

		put(&regions, &model,
		    (struct item){ start, MIN(end, ADDRESSES), round * MIB, &copies });
		most_runs = MAX(most_runs, regions.count);
		if (round % 500)
			continue;
		assert_agrees(&regions, &model);
		assert_agrees(&copy, &copied);
		regions_deinit(&copy);
		ck_assert(regions_copy(&copy, &regions));
		copied = model;
	}
	ck_assert_uint_gt(most_runs, 3);
	regions_deinit(&copy);
	ck_assert_uint_eq(copies, regions.total);
	regions_deinit(&regions);
	ck_assert_int_eq(copies, 0);
}

TEST(regions_reach_both_ends_of_the_addresses)
{
	CLEANUP(regions_deinit) struct regions regions = { .type = &type };
	static int copies;

	ck_assert(regions_put(&regions, &(struct item){ 0, UINT64_MAX, 100, &copies }));
	ck_assert(regions_put(&regions, &(struct item){ 0, 1, 7, &copies }));
	ck_assert(regions_put(&regions, &(struct item){ 5, UINT64_MAX, 9, &copies }));
	ck_assert_uint_eq(regions.total, 3);
	ck_assert_uint_eq(offset_in(regions_find(&regions, 0), 0), 7);
	ck_assert_uint_eq(offset_in(regions_find(&regions, 4), 4), 104);
	ck_assert_uint_eq(offset_in(regions_find(&regions, 5), 5), 9);
	ck_assert_ptr_nonnull(regions_find(&regions, UINT64_MAX - 1));
	ck_assert_ptr_null(regions_find(&regions, UINT64_MAX));
}

TEST(regions_that_are_copied_and_changed_share_nearly_all_their_items)
{
	CLEANUP(regions_deinit) struct regions regions = { .type = &type };
	CLEANUP(regions_deinit) struct regions copy = { .type = &type };
	const uint64_t count = 10000;
	static int copies;
	bool has_memory = true;

	for (uint64_t end = count; end; end--)
		has_memory &= regions_put(&regions, &(struct item){ end - 1, end, 0, &copies });
	ck_assert(has_memory && regions_copy(&copy, &regions));
	ck_assert(regions_put(&copy, &(struct item){ count / 2, count / 2 + 1, 0, &copies }));
	ck_assert_uint_eq(copy.total, count);
	ck_assert_uint_lt(copies, count + count / 50);
}
