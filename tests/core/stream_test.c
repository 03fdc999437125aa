#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>

#include "core/stream.h"
#include "tests/support/unit.h"

TEST(peeking_at_a_pipe_waits_for_no_more_than_was_asked)
{
	CLEANUP(input_deinit) struct input input = { .name = "a pipe" };
	struct cursor ahead;
	int ends[2];

	ck_assert_int_eq(pipe2(ends, O_NONBLOCK), 0);
	input.fd = ends[0];
	ck_assert(!input_is_seekable(&input));
	ck_assert_int_eq(write(ends[1], "abc", 3), 3);
	assert_ok(input_peek(&input, 3, &ahead));
	input_consume(&input, 2);

	ck_assert_int_eq(write(ends[1], "d", 1), 1);
	close(ends[1]);
	assert_ok(input_peek(&input, SIZE_MAX, &ahead));
	ck_assert_uint_eq(ahead.size, 2);
	ck_assert_mem_eq(ahead.bytes, "cd", 2);
}

TEST(seeking_counts_from_where_the_descriptor_was_handed_over)
{
	CLEANUP(input_deinit) struct input input = { .fd = memfd_create("input", 0) };
	struct cursor ahead;

	ck_assert_int_eq(write(input.fd, "skipabcd", 8), 8);
	ck_assert_int_eq(lseek(input.fd, 4, SEEK_SET), 4);
	assert_ok(input_peek(&input, 4, &ahead));
	input_consume(&input, 3);
	assert_ok(input_seek(&input, 1));
	assert_ok(input_peek(&input, 1, &ahead));
	ck_assert_uint_eq(cursor_u8(&ahead), 'b');
}

TEST(full_disk_is_an_error_that_names_the_output)
{
	CLEANUP(output_deinit) struct output output = { open("/dev/full", O_WRONLY), "out.data" };

	buffer_text(&output.pending, "bytes");
	assert_ok(output_spill(&output));
	assert_fails(output_flush(&output), "out.data: No space left on device");
}

TEST(reader_that_has_gone_gives_epipe)
{
	CLEANUP(output_deinit) struct output output = { .name = "a pipe" };
	OWNED(error_free) struct error *error = NULL;
	int ends[2];

	signal(SIGPIPE, SIG_IGN);
	ck_assert_int_eq(pipe(ends), 0);
	close(ends[0]);
	output.fd = ends[1];
	buffer_text(&output.pending, "bytes");
	error = output_flush(&output);
	ck_assert(error && error->code == EPIPE);
}
