#include "modules/jit/jitdump.h"
#include "modules/jit/perf_map.h"
#include "tests/support/unit.h"

static const char *name_then(const struct perf_map *map, uint64_t address, uint64_t time_ns)
{
	const struct jit_code *code = perf_map_find(map, address, time_ns);

	return code ? code->name : "";
}

static const char *name_in_map(const struct perf_map *map, uint64_t address)
{
	return name_then(map, address, 0);
}

static void parse_text(struct perf_map *map, const char *text)
{
	assert_ok(perf_map_parse(map, cursor_over(text, strlen(text))));
}

static const char *const spellings[] = {
	"1a00 10 first one\n1a10 20 second\n",
	"1a00 10 first one\r\n1a10 20 second\r\n",
	"0x0000000000001a00 0x0000000000000010 first one\n0X1A10 0X20 second\n",
	"\357\273\2771a00\t10\tfirst one  \n\n \n  1a10  20  second",
};

TEST_ROWS(perf_map_reads_alike_however_it_is_spelt_or_cut, ARRAY_SIZE(spellings))
{
	for (size_t cut = 0; cut <= strlen(spellings[row]); cut++) {
		CLEANUP(perf_map_deinit) struct perf_map map = { 0 };

		assert_ok(perf_map_parse(&map, cursor_over(spellings[row], cut)));
		parse_text(&map, spellings[row] + cut);
		ck_assert_str_eq(name_in_map(&map, 0x19ff), "");
		ck_assert_str_eq(name_in_map(&map, 0x1a0f), "first one");
		ck_assert_str_eq(name_in_map(&map, 0x1a10), "second");
		ck_assert_str_eq(name_in_map(&map, 0x1a30), "");
		ck_assert_uint_eq(map.bad_line_count, 0);
	}
}

TEST(perf_map_lets_later_entries_win_whatever_their_sizes)
{
	CLEANUP(perf_map_deinit) struct perf_map map = { 0 };

	parse_text(&map, "1100 8 buried\n1000 10000 large\n2ff8 10 small\n");
	ck_assert_str_eq(name_in_map(&map, 0x1100), "large");
	ck_assert_str_eq(name_in_map(&map, 0x3007), "small");
	ck_assert_str_eq(name_in_map(&map, 0x3008), "large");
}

TEST(perf_map_gives_no_name_while_either_entry_may_hold)
{
	CLEANUP(perf_map_deinit) struct perf_map map = { 0 };
	const char *more = "1000 8 new\n3000 8 fresh\n2000 8 last\n";

	parse_text(&map, "1000 8 old\n2000 8 first\n");
	map.write = (struct perf_map_write){ 100, 200, map.offset + strlen(more) };
	parse_text(&map, more);
	ck_assert_str_eq(name_then(&map, 0x1000, 99), "old");
	ck_assert_str_eq(name_then(&map, 0x1000, 150), "");
	ck_assert_str_eq(name_then(&map, 0x1000, 200), "new");
	ck_assert_str_eq(name_then(&map, 0x2000, 199), "first");
	ck_assert_str_eq(name_then(&map, 0x2000, 200), "last");
	ck_assert_str_eq(name_then(&map, 0x3000, 50), "fresh");
	ck_assert_str_eq(name_then(&map, 0x3000, 150), "fresh");
}

TEST(perf_map_lets_a_half_written_line_replace_nothing)
{
	CLEANUP(perf_map_deinit) struct perf_map map = { 0 };

	parse_text(&map, "1000 10 old\n1000 10 ne");
	ck_assert_str_eq(name_in_map(&map, 0x1000), "old");
	parse_text(&map, "w\n");
	ck_assert_str_eq(name_in_map(&map, 0x1000), "new");
}

TEST(perf_map_counts_bad_lines_and_goes_on)
{
	CLEANUP(perf_map_deinit) struct perf_map map = { 0 };

	parse_text(&map, "a title\n1000 10\n1000 -1 negative\n10000000000001000 10 long\n"
			 "1000 ffffffffffffffff wraps\n2000 10 good\n");
	ck_assert_uint_eq(map.bad_line_count, 5);
	ck_assert_str_eq(name_in_map(&map, 0x1000), "");
	ck_assert_str_eq(name_in_map(&map, 0x2000), "good");
}

/* The layouts are those of Linux's tools/perf/Documentation/jitdump-specification.txt. */
static void add_header(struct buffer *file, uint64_t flags)
{
	const uint32_t words[] = { 0x4a695444, 1, 40, 62, 0, 77, 0, 0 };

	buffer_add(file, words, sizeof(words));
	buffer_uint(file, flags, 8);
}

static void add_load(struct buffer *file, uint64_t time_ns, uint64_t start, uint64_t index,
		     const char name[4])
{
	const uint64_t words[] = { (uint64_t)76 << 32, time_ns, 0, start, start, 16, index };

	buffer_add(file, words, sizeof(words));
	buffer_add(file, name, 4);
	buffer_repeat(file, 'x', 16);
}

static void add_move(struct buffer *file, uint64_t time_ns, uint64_t from, uint64_t to,
		     uint64_t index)
{
	const uint64_t words[] = { (uint64_t)64 << 32 | 1, time_ns, 0, to, from, to, 16, index };

	buffer_add(file, words, sizeof(words));
}

static const char *name_in_dump(const struct jitdump *dump, uint64_t address, uint64_t time_ns)
{
	const struct jit_code *code = code_list_find(&dump->list, address, time_ns);

	return code ? code->name : "";
}

TEST(jitdump_names_an_address_by_the_time_wherever_it_is_cut)
{
	CLEANUP(buffer_deinit) struct buffer file = { 0 };
	const uint64_t unknown_record[] = { (uint64_t)24 << 32 | 99, 0, 0 };

	add_header(&file, 0);
	add_load(&file, 100, 0x1000, 1, "one");
	buffer_add(&file, unknown_record, sizeof(unknown_record));
	add_load(&file, 150, 0x2000, 2, "two");
	add_move(&file, 200, 0x2000, 0x1000, 2);
	for (size_t cut = 0; cut <= file.size; cut++) {
		CLEANUP(jitdump_deinit) struct jitdump dump = { 0 };

		assert_ok(jitdump_parse(&dump, cursor_over(file.bytes, cut)));
		assert_ok(jitdump_parse(&dump, cursor_over(file.bytes + cut, file.size - cut)));
		ck_assert_str_eq(name_in_dump(&dump, 0x100f, 50), "one");
		ck_assert_str_eq(name_in_dump(&dump, 0x100f, 199), "one");
		ck_assert_str_eq(name_in_dump(&dump, 0x100f, 200), "two");
		ck_assert_str_eq(name_in_dump(&dump, 0x1010, 200), "");
		ck_assert_ptr_null(dump.damage);
	}
}

TEST(jitdump_that_counts_cycles_gives_the_last_name)
{
	CLEANUP(buffer_deinit) struct buffer file = { 0 };
	CLEANUP(jitdump_deinit) struct jitdump dump = { 0 };

	add_header(&file, 1);
	add_load(&file, 100, 0x1000, 1, "one");
	add_load(&file, 200, 0x1000, 2, "two");
	assert_ok(jitdump_parse(&dump, cursor_over(file.bytes, file.size)));
	ck_assert_str_eq(name_in_dump(&dump, 0x1000, 150), "two");
}

TEST(jitdump_keeps_what_came_before_damage)
{
	CLEANUP(buffer_deinit) struct buffer file = { 0 };
	CLEANUP(jitdump_deinit) struct jitdump dump = { 0 };

	add_header(&file, 0);
	add_load(&file, 100, 0x1000, 1, "one");
	buffer_repeat(&file, 0, 16);
	add_load(&file, 200, 0x1000, 2, "two");
	assert_ok(jitdump_parse(&dump, cursor_over(file.bytes, file.size)));
	ck_assert_str_eq(name_in_dump(&dump, 0x1000, 300), "one");
	ck_assert_str_eq(dump.damage, "a record is too short");
	ck_assert_uint_eq(dump.offset, 40 + 76);
}
