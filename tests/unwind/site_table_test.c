#include "unwind/site_table.h"

#include "tests/support/unit.h"

#define TAG 7

static struct frame in_file = { .kind = FRAME_USER }, generated = { .kind = FRAME_JIT };

static void free_table(struct site_table *table)
{
	site_table_deinit(table);
	free(table);
}

DEFINE_OWNED(struct site_table, free_table)

static void add(struct site_table *table, uint64_t address, struct frame *frame)
{
	if (!site_table_add(table,
			    &(struct site){ .address = address, .tag = TAG, .frame = frame }))
		ck_abort_msg("out of memory");
}

static const struct frame *frame_at(const struct site_table *table, uint64_t address)
{
	const struct site *site = site_table_find(table, TAG, (struct site_key){ address });

	return site ? site->frame : NULL;
}

TEST(sites_of_anonymous_code_are_dropped_and_all_others_kept)
{
	OWNED(free_table) struct site_table *table = calloc(1, sizeof(*table));

	for (uint64_t address = 0; address < 20000; address++)
		add(table, address * address, address % 2 ? &generated : &in_file);
	ck_assert_ptr_eq(frame_at(table, 9), &generated);
	site_table_drop_anonymous(table, 0, UINT64_MAX);
	for (uint64_t address = 0; address < 20000; address++)
		ck_assert_ptr_eq(frame_at(table, address * address), address % 2 ? NULL : &in_file);
}

TEST(a_site_is_of_one_space_and_one_way_to_find_it)
{
	OWNED(free_table) struct site_table *table = calloc(1, sizeof(*table));

	add(table, 0x1000, &in_file);
	ck_assert_ptr_eq(frame_at(table, 0x1000), &in_file);
	ck_assert_ptr_null(site_table_find(table, TAG + 1, (struct site_key){ 0x1000 }));
	ck_assert_ptr_null(site_table_find(table, TAG, (struct site_key){ 0x1000, FOUND_BY_CFI }));
	ck_assert_ptr_null(
		site_table_find(table, TAG, (struct site_key){ 0x1000, .is_return = true }));
}

TEST(a_full_table_of_sites_begins_afresh)
{
	OWNED(free_table) struct site_table *table = calloc(1, sizeof(*table));

	for (uint64_t address = 1; address <= 1000000; address++)
		add(table, address, &in_file);
	ck_assert_ptr_null(frame_at(table, 1));
	ck_assert_ptr_eq(frame_at(table, 1000000), &in_file);
}
