#include "core/buffer.h"
#include "tests/support/unit.h"

TEST(numbers_are_padded_but_never_cut)
{
	CLEANUP(buffer_deinit) struct buffer text = { 0 };

	buffer_decimal(&text, 0, 3, ' ');
	buffer_u8(&text, '|');
	buffer_decimal(&text, UINT64_MAX, 3, ' ');
	buffer_u8(&text, '|');
	buffer_hex(&text, 0xbeef, 6, '0');
	buffer_printf(&text, "|%.1f", 2.5);
	ck_assert_str_eq(buffer_string(&text), "  0|18446744073709551615|00beef|2.5");
}

TEST(empty_buffer_is_an_empty_string)
{
	CLEANUP(buffer_deinit) struct buffer text = { 0 };

	ck_assert_str_eq(buffer_string(&text), "");
	ck_assert(!text.failed);
}

TEST(growing_keeps_what_was_written)
{
	CLEANUP(buffer_deinit) struct buffer text = { 0 };

	buffer_text(&text, "start");
	buffer_repeat(&text, 'x', MIB);
	ck_assert_mem_eq(text.bytes, "startx", 6);
	ck_assert_uint_eq(strlen(buffer_string(&text)), 5 + MIB);
}
