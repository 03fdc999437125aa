/* What is written to a recording comes back, on time and in little space. */
#include <fcntl.h>

#include "tests/formats/recording_fixture.h"

static void assert_same_lines(const char *found, const char *wanted)
{
	size_t same = 0, line = 0;

	for (; found[same] && found[same] == wanted[same]; same++)
		line = found[same] == '\n' ? same + 1 : line;
	ck_assert_msg(found[same] == wanted[same], "read\n%.900s\nbut wrote\n%.900s", found + line,
		      wanted + line);
}

static void assert_reads_back(struct take *take)
{
	CLEANUP(transcript_deinit) struct transcript read;

	assert_ok(read_bytes(take->file.bytes, take->file.size, &read));
	ck_assert_str_eq(buffer_string(&read.note_text), "");
	assert_same_lines(buffer_string(&read.lines), buffer_string(&take->given.lines));
}

TEST_ROWS(recording_gives_back_every_event_once_across_restarts, 8)
{
	CLEANUP(take_deinit) struct take take;
	CLEANUP(transcript_deinit) struct transcript rest;

	take_start(&take, row % 2, row);
	take_random_events(&take, 6000, 5 * NS_PER_MS);
	take_finish(&take);
	assert_reads_back(&take);

	/* There was a restart if the file can do without its first chunk. */
	take.file.bytes[RECORDING_MAGIC_SIZE] = 0;
	assert_ok(read_bytes(take.file.bytes, take.file.size, &rest));
	ck_assert_uint_gt(transcript_count(&rest, "sample"), 0);
}

TEST(recording_gives_back_the_deepest_stack)
{
	CLEANUP(take_deinit) struct take take;
	CLEANUP(free_cleanup) struct frame **frames = calloc(STACK_MAX_DEPTH, sizeof(void *));

	take_start(&take, false, 0);
	for (size_t i = 0; i < STACK_MAX_DEPTH; i++)
		frames[i] = take_frame(&take, i % 3, NULL);
	take_sample(&take, frames, STACK_MAX_DEPTH);
	take_sample(&take, frames + STACK_MAX_DEPTH - 2, 2);
	take_finish(&take);
	assert_reads_back(&take);
}

TEST(recording_passes_the_check_of_the_zstd_program)
{
	CLEANUP(take_deinit) struct take take;

	take_start(&take, true, 0);
	take_random_events(&take, 1000, 5 * NS_PER_MS);
	take_finish(&take);
	ck_assert_int_eq(dup2(take.output.fd, STDIN_FILENO), STDIN_FILENO);
	ck_assert_int_eq(lseek(STDIN_FILENO, 0, SEEK_SET), 0);
	ck_assert_int_eq(system("zstd -qt"), 0); /* NOLINT(cert-env33-c): a fixed command */
}

TEST(recording_closes_a_chunk_within_a_second_of_ticks)
{
	CLEANUP(take_deinit) struct take take;
	uint64_t written;

	take_start(&take, false, 0);
	for (int second = 0; second < 3; second++) {
		written = take.output.written;
		take_sample(&take, NULL, 0);
		for (int tick = 0; tick < 9; tick++) {
			take.time_ns += 100 * NS_PER_MS;
			take_give(&take, (struct event){ .type = EVENT_TICK });
			ck_assert(tick > 5 || take.output.written == written);
		}
		ck_assert_uint_gt(take.output.written, written);
	}
}

TEST(recording_of_a_steady_thread_takes_little_more_than_its_times)
{
	CLEANUP(take_deinit) struct take take;
	struct frame *frames[2];

	take_start(&take, false, 0);
	frames[1] = take_frame(&take, 0, "main");
	for (size_t i = 0; i < 10000; i++) {
		/* Twelve bits of jitter, and four of choice. */
		take.time_ns += hash_bytes(&i, sizeof(i)) % 4096;
		frames[0] = take_frame(&take, 1 + hash_bytes(&i, sizeof(i)) / 4096 % 16, "work");
		take_sample(&take, frames, 2);
	}
	take_finish(&take);
	ck_assert_uint_lt(take.file.size, 10000 * 5);
}

static void rename_frame(struct take *take, uint64_t offset, const char *name)
{
	take_give(take,
		  (struct event){ .type = EVENT_NAME, .frame = take_frame(take, offset, name) });
}

TEST(late_name_reaches_a_frame_from_before_a_restart)
{
	CLEANUP(take_deinit) struct take take;
	struct frame *frame;

	take_start(&take, false, 0);
	frame = take_frame(&take, 16, NULL);
	take_sample(&take, &frame, 1);
	take_fill_span(&take);
	take_sample(&take, NULL, 0);
	rename_frame(&take, 16, "late");
	take_sample(&take, &frame, 1);
	take_finish(&take);
	assert_reads_back(&take);
}

TEST(name_of_a_frame_that_no_sample_holds_is_left_out)
{
	CLEANUP(take_deinit) struct take take;
	CLEANUP(transcript_deinit) struct transcript read;

	take_start(&take, false, 0);
	rename_frame(&take, 16, "unused");
	take_finish(&take);
	assert_ok(read_bytes(take.file.bytes, take.file.size, &read));
	ck_assert_uint_eq(transcript_count(&read, "name"), 0);
}

TEST(names_pass_gives_the_first_sample_its_final_name)
{
	CLEANUP(take_deinit) struct take take;
	CLEANUP(catalog_deinit) struct catalog catalog = { 0 };
	CLEANUP(input_deinit) struct input input = { .name = "test.data" };
	CLEANUP(transcript_deinit) struct transcript read;
	struct frame *frame;

	take_start(&take, false, 0);
	frame = take_frame(&take, 16, "first");
	take_sample(&take, &frame, 1);
	rename_frame(&take, 16, "second");
	take_fill_span(&take);
	rename_frame(&take, 16, "final");
	take_finish(&take);

	transcript_init(&read);
	input.fd = file_of(take.file.bytes, take.file.size);
	assert_ok(recording_read_names(&input, &catalog));
	assert_ok(input_seek(&input, 0));
	assert_ok(recording_read(&input, &catalog, &read.stage, NULL));
	ck_assert_ptr_nonnull(strstr(buffer_string(&read.lines), " final "));
	ck_assert_ptr_null(strstr(buffer_string(&read.lines), " first "));
	ck_assert_uint_eq(transcript_count(&read, "name"), 0);
}

TEST(name_past_the_limit_is_cut_and_the_sample_kept)
{
	CLEANUP(take_deinit) struct take take;
	CLEANUP(buffer_deinit) struct buffer name = { 0 };
	CLEANUP(transcript_deinit) struct transcript read;
	struct frame *frame;

	take_start(&take, false, 0);
	buffer_repeat(&name, 'Q', 100000);
	frame = take_frame(&take, 16, buffer_string(&name));
	take_sample(&take, &frame, 1);
	take_finish(&take);
	assert_ok(read_bytes(take.file.bytes, take.file.size, &read));
	ck_assert_uint_eq(strspn(strchr(buffer_string(&read.lines), 'Q'), "Q"), 65535);
}

TEST(full_disk_fails_the_event_and_the_finish)
{
	CLEANUP(take_deinit) struct take take;
	CLEANUP(close_cleanup) int full = open("/dev/full", O_WRONLY);
	struct event tick = { .type = EVENT_TICK, .time_ns = START_NS + NS_PER_S };

	take_start(&take, false, 0);
	ck_assert_int_ge(dup2(full, take.output.fd), 0);
	assert_fails(stage_take(take.writer, &tick), "cannot write to test.data: No space left");
	assert_fails(stage_finish(take.writer), "No space left");
}

TEST(writer_refuses_a_sample_of_an_undescribed_trigger)
{
	CLEANUP(take_deinit) struct take take;
	struct event event = { .type = EVENT_SAMPLE,
			       .sample = { .trigger = 1, .has_stack = true } };

	take_start(&take, false, 0);
	assert_fails(stage_take(take.writer, &event), "undescribed event 1");
}
