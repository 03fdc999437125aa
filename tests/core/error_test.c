#include <errno.h>

#include "tests/support/unit.h"

TEST(system_error_ends_with_the_systems_words)
{
	OWNED(error_free) struct error *error = error_system(ENOENT, "cannot open %s", "a.data");

	ck_assert_int_eq(error->code, ENOENT);
	ck_assert_str_eq(error->message, "cannot open a.data: No such file or directory");
}

TEST(wrapped_error_keeps_its_code_and_gains_context)
{
	OWNED(error_free) struct error *error = error_wrap(error_new(EIO, "cut"), "chunk %d", 3);

	ck_assert_int_eq(error->code, EIO);
	ck_assert_str_eq(error->message, "chunk 3: cut");
}

TEST(first_of_two_errors_wins)
{
	assert_ok(error_first(NULL, NULL));
	assert_fails(error_first(NULL, error_new(EIO, "second")), "second");
	assert_fails(error_first(error_new(EIO, "first"), error_new(EIO, "second")), "first");
}

TEST(out_of_memory_error_can_be_wrapped_and_freed_like_any_other)
{
	assert_fails(error_no_memory(), "memory");
	assert_fails(error_wrap(error_no_memory(), "reading"), "memory");
}
