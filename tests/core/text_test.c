#include "core/text.h"
#include "tests/support/unit.h"

static const struct {
	const char *name, *shown;
} names[] = {
	{ "std::map<a, b>::operator[]\\", "std::map<a, b>::operator[]\\" },
	{ "größe_関数_🔥", "größe_関数_🔥" },
	{ "two\nlines\t\x7f", "two\\x0alines\\x09\\x7f" },
	{ "\x1b[2J", "\\x1b[2J" },
	{ "\xc2\x9b", "\\xc2\\x9b" }, /* a terminal's one-character CSI */
	{ "\xe2\x80\xae|\xe2\x80\xac", "\\xe2\\x80\\xae|\\xe2\\x80\\xac" }, /* right to left */
	{ "\xe0\x80\xaf", "\\xe0\\x80\\xaf" },				    /* an overlong slash */
	{ "\xed\xa0\x80", "\\xed\\xa0\\x80" },				    /* a surrogate */
	{ "cut\xe9\x96", "cut\\xe9\\x96" }, /* as the kernel cuts a thread's name */
};

TEST_ROWS(only_what_could_steer_a_terminal_is_escaped, ARRAY_SIZE(names))
{
	CLEANUP(buffer_deinit) struct buffer text = { 0 };

	text_escape(&text, names[row].name);
	ck_assert_str_eq(buffer_string(&text), names[row].shown);
}

TEST(basename_is_never_empty)
{
	ck_assert_str_eq(text_basename("/usr/lib/libc.so.6"), "libc.so.6");
	ck_assert_str_eq(text_basename("[vdso]"), "[vdso]");
	ck_assert_str_eq(text_basename("/"), "/");
}
