#include <zlib.h>

#include "tests/formats/recording_fixture.h"
#include "tests/report/profile_fixture.h"

static const struct trigger heap = { .id = 1, .name = "heap", .unit = UNIT_BYTES };

static const struct {
	enum trigger_unit unit;
	uint64_t weight;
	const char *text;
} amounts[] = {
	{ UNIT_EVENTS, 1234567890, "1234567890" },
	{ UNIT_NANOSECONDS, 2000, "0.002 ms" },
	{ UNIT_NANOSECONDS, 1250000000, "1.250 s" },
	{ UNIT_BYTES, 0, "0 B" },
	{ UNIT_BYTES, 1023, "1023 B" },
	{ UNIT_BYTES, 1536, "1.500 KiB" },
	{ UNIT_BYTES, 1048576, "1.000 MiB" },
	{ UNIT_BYTES, 2199023255552, "2048.000 GiB" },
};

TEST_ROWS(amount_has_the_largest_scale_that_it_reaches, ARRAY_SIZE(amounts))
{
	CLEANUP(buffer_deinit) struct buffer text = { 0 };

	units_add_amount(&text, amounts[row].unit, amounts[row].weight);
	ck_assert_str_eq(buffer_string(&text), amounts[row].text);
}

/* Gives @made a recording of two allocations of 1.5 MiB, by way of the file format. */
static void read_recorded_heap(struct made *made)
{
	CLEANUP(take_deinit) struct take take;
	struct frame *frame;
	OWNED(close) int fd = -1;
	CLEANUP(input_deinit) struct input input = { .name = "test" };
	struct event sample = { EVENT_SAMPLE, 10, 10, START_NS,
				.sample = { .trigger = heap.id,
					    .period = 1572864,
					    .has_stack = true,
					    .stack = { .frames = &frame, .depth = 1 } } };

	take_start(&take, false, 1);
	frame = take_frame(&take, 0x10, "grow");
	sample.sample.comm = catalog_string(&take.catalog, "app");
	take_give(&take, (struct event){ EVENT_TRIGGER, .trigger = heap });
	take_give(&take, sample);
	take_give(&take, sample);
	take_finish(&take);
	input.fd = fd = file_of(take.file.bytes, take.file.size);
	assert_ok(recording_read(&input, &made->catalog, made->summary, NULL));
}

TEST(bytes_survive_a_recording_and_are_shown_as_bytes)
{
	OWNED(made_free) struct made *made = made_new();

	read_recorded_heap(made);
	assert_holds(made_view(made, "text"), "# Event count (approx.): 3145728 (3.000 MiB)\n");
	assert_holds(made_view(made, "stacks"), "    2 (3.000 MiB)\n");
	assert_holds(made_view(made, "svg"), "3.000 MiB");
	assert_holds(made_view(made, "html"), "\"scales\":[[1,\" B\"],[1024,\" KiB\"],");
	assert_holds(made_view(made, "speedscope"), "\"unit\":\"bytes\"");
	assert_holds(made_view(made, "firefox"), "\"weightType\":\"bytes\"");
	assert_holds(made_view(made, "firefox"), "\"weight\":[1572864,1572864]");
}

TEST(pprof_calls_bytes_bytes)
{
	OWNED(made_free) struct made *made = made_new();
	uint8_t plain[4096];
	z_stream gzip = { .next_out = plain, .avail_out = sizeof(plain) };

	read_recorded_heap(made);
	made_view(made, "pprof");
	gzip.next_in = made->text.bytes;
	gzip.avail_in = made->text.size;
	ck_assert_int_eq(inflateInit2(&gzip, 16 + MAX_WBITS), Z_OK);
	ck_assert_int_eq(inflate(&gzip, Z_FINISH), Z_STREAM_END);
	inflateEnd(&gzip);
	/* An entry of the string table, which is field 6. */
	ck_assert_ptr_nonnull(memmem(plain, gzip.total_out, "\x32\5bytes", 7));
	ck_assert_ptr_null(memmem(plain, gzip.total_out, "nanoseconds", 11));
}

TEST(comparison_of_bytes_is_in_kibibytes)
{
	OWNED(made_free)
	struct made *made = made_with((struct profile_options){ .keep_apart = true });

	made->is_comparison = true;
	made_trigger_of(made, heap);
	made_sample(made, "grow", 1024);
	made_recording(made);
	made_trigger_of(made, heap);
	made_sample(made, "grow", 2560);
	assert_holds(made_view(made, "text"), "#    Old KiB      New KiB   Change KiB ");
	assert_holds(made_view(made, "text"), "         1.0          2.5         +1.5 ");
}

TEST(bytes_are_no_part_of_wall_time)
{
	OWNED(made_free) struct made *made = made_with((struct profile_options){ .wall = true });

	made_trigger_of(made,
			(struct trigger){ 1, "heap", .frequency_hz = 99, .unit = UNIT_BYTES });
	made_sample(made, "grow", 1024);
	ck_assert_str_eq(made_view(made, "folded"), "");
}
