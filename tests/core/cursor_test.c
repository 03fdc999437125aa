#include "core/buffer.h"
#include "core/cursor.h"
#include "tests/support/unit.h"

/* The examples in section 7.6 of DWARF 5. */
static const struct {
	uint64_t value;
	const char *bytes;
} unsigned_examples[] = {
	{ 2, "\x02" },	     { 127, "\x7f" },	    { 128, "\x80\x01" },
	{ 129, "\x81\x01" }, { 12857, "\xb9\x64" },
};

static const struct {
	int64_t value;
	const char *bytes;
} signed_examples[] = {
	{ 2, "\x02" },	     { -2, "\x7e" },	   { 127, "\xff\x00" }, { -127, "\x81\x7f" },
	{ 128, "\x80\x01" }, { -128, "\x80\x7f" }, { 129, "\x81\x01" }, { -129, "\xff\x7e" },
};

TEST_ROWS(varints_are_unsigned_leb128, ARRAY_SIZE(unsigned_examples))
{
	const char *bytes = unsigned_examples[row].bytes;
	struct cursor cursor = cursor_over(bytes, strlen(bytes));
	CLEANUP(buffer_deinit) struct buffer written = { 0 };

	ck_assert_uint_eq(cursor_varint(&cursor), unsigned_examples[row].value);
	ck_assert(!cursor.failed && !cursor_left(&cursor));
	buffer_varint(&written, unsigned_examples[row].value);
	ck_assert_str_eq(buffer_string(&written), bytes);
}

TEST_ROWS(signed_leb128_extends_its_sign, ARRAY_SIZE(signed_examples))
{
	struct cursor cursor = cursor_over(signed_examples[row].bytes, 2);

	ck_assert_int_eq(cursor_sleb(&cursor), signed_examples[row].value);
}

TEST(zigzag_keeps_small_and_extreme_values)
{
	static const int64_t values[] = { 0, -1, 1, -2, INT64_MAX, INT64_MIN };
	CLEANUP(buffer_deinit) struct buffer written = { 0 };
	struct cursor cursor;

	for (size_t i = 0; i < ARRAY_SIZE(values); i++)
		buffer_zigzag(&written, values[i]);
	ck_assert_mem_eq(written.bytes, "\0\1\2\3", 4);
	cursor = cursor_over(written.bytes, written.size);
	for (size_t i = 0; i < ARRAY_SIZE(values); i++)
		ck_assert_int_eq(cursor_zigzag(&cursor), values[i]);
}

TEST(varint_of_more_than_ten_bytes_fails)
{
	struct cursor cursor = cursor_over("\x80\x80\x80\x80\x80\x80\x80\x80\x80\x80\x01", 11);

	ck_assert_uint_eq(cursor_varint(&cursor), 0);
	ck_assert(cursor.failed);
}

TEST(integers_are_little_endian_and_may_be_unaligned)
{
	struct cursor cursor = cursor_over("\x01\x02\x03\x04\x05\x06\x07", 7);

	ck_assert_uint_eq(cursor_u8(&cursor), 0x01);
	ck_assert_uint_eq(cursor_u32(&cursor), 0x05040302);
	ck_assert_uint_eq(cursor_u16(&cursor), 0x0706);
}

TEST(read_past_the_end_fails_for_good_where_it_happened)
{
	struct cursor cursor = cursor_over("abc", 3);

	cursor_skip(&cursor, 1);
	ck_assert_uint_eq(cursor_u32(&cursor), 0);
	cursor_seek(&cursor, 0);
	ck_assert_uint_eq(cursor_u8(&cursor), 0);
	ck_assert(cursor.failed);
	ck_assert_uint_eq(cursor.position, 1);
	ck_assert_uint_eq(cursor_left(&cursor), 0);
}

TEST(huge_size_does_not_wrap_around)
{
	struct cursor cursor = cursor_over("abc", 3);

	cursor_skip(&cursor, 2);
	ck_assert(cursor_slice(&cursor, UINT64_MAX).failed);
	ck_assert(cursor.failed);
}

TEST(slice_cannot_read_beyond_itself)
{
	struct cursor whole = cursor_over("abcd", 4), slice = cursor_slice(&whole, 1);

	ck_assert_uint_eq(cursor_u16(&slice), 0);
	ck_assert_uint_eq(cursor_u8(&whole), 'b');
}

TEST(string_needs_its_nul_within_the_bytes)
{
	struct cursor cursor = cursor_over("ab\0cd", 5);

	ck_assert_pstr_eq(cursor_string(&cursor), "ab");
	ck_assert_pstr_eq(cursor_string(&cursor), "");
	ck_assert(cursor.failed);
}

TEST(accept_moves_only_past_what_is_expected)
{
	struct cursor cursor = cursor_over("abcd", 3);

	ck_assert(!cursor_accept_text(&cursor, "abcd") && !cursor_accept_text(&cursor, "b"));
	ck_assert(cursor_accept_text(&cursor, "ab"));
	ck_assert_uint_eq(cursor_u8(&cursor), 'c');
}
