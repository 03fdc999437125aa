/* Seeded samples come back from perf.data and from script text, and damage invents none. */
#include "formats/perf_data/reader.h"
#include "formats/perf_data/writer.h"
#include "formats/script.h"
#include "formats/text.h"
#include "modules/space.h"
#include "tests/formats/recording_fixture.h"
#include "tests/fuzz/targets.h"

#define MAX_DEPTH 6

enum form {
	FORM_PERF_FILE,
	FORM_PERF_PIPE,
	FORM_SCRIPT,
	FORM_COUNT,
};

/* A sink that keeps a line for each sample. */
struct listing {
	struct stage stage;
	struct buffer lines;
};

static struct error *list_sample(struct stage *stage, struct event *event)
{
	struct buffer *lines = &container_of(stage, struct listing, stage)->lines;
	const struct sample *sample = &event->sample;

	if (event->type != EVENT_SAMPLE)
		return NULL;
	buffer_decimal(lines, event->tid, 12, ' ');
	buffer_decimal(lines, event->time_ns, 21, ' ');
	buffer_decimal(lines, sample->period, 21, ' ');
	for (uint32_t i = 0; i < sample->user_depth; i++)
		buffer_hex(lines, sample->user_chain[i], 17, ' ');
	for (uint32_t i = 0; i < sample->stack.depth; i++)
		buffer_hex(lines, sample->stack.frames[i]->offset, 17, ' ');
	buffer_u8(lines, '\n');
	return NULL;
}

static void listing_deinit(struct listing *listing)
{
	buffer_deinit(&listing->lines);
}

static void give_samples(struct stage *writer, struct listing *given, unsigned seed, int count)
{
	CLEANUP(catalog_deinit) struct catalog catalog = { 0 };
	struct frame key = { catalog_module(&catalog, MODULE_UNKNOWN, NULL),
			     .kind = FRAME_UNMAPPED };
	struct space space = { 0 };
	struct frame *frames[MAX_DEPTH];
	uint64_t addresses[MAX_DEPTH], time_ns = START_NS;

	for (int i = 0; i < count; i++) {
		struct event event = { EVENT_SAMPLE, 1, 1 + rand_r(&seed) % 99999 };
		uint32_t depth = 1 + rand_r(&seed) % MAX_DEPTH;

		for (uint32_t level = 0; level < depth; level++) {
			key.offset = addresses[level] = (1 + (uint64_t)rand_r(&seed)) << level * 3;
			frames[level] = catalog_frame(&catalog, &key);
		}
		event.time_ns = time_ns += 1 + rand_r(&seed);
		event.sample = (struct sample){ .period = 1 + (uint64_t)rand_r(&seed),
						.comm = "app",
						.space = &space,
						.has_stack = true,
						.stack = { frames, depth },
						.addresses = addresses };
		assert_ok(list_sample(&given->stage, &event));
		assert_ok(stage_take(writer, &event));
	}
	assert_ok(stage_take(writer, &(struct event){ EVENT_END, .time_ns = time_ns }));
	assert_ok(stage_finish(writer));
}

static void write_samples(enum form form, unsigned seed, int count, struct listing *given,
			  struct buffer *file)
{
	const struct perf_writer_options perf = { .is_pipe = form == FORM_PERF_PIPE };
	const struct script_options script = { .nanoseconds = true };
	const struct header header = { "", .arch = ARCH_X86_64, "", "", "", "", "" };
	const struct trigger trigger = { .name = "cycles", .frequency_hz = 99 };
	OWNED(close) int fd = file_of("", 0);
	CLEANUP(output_deinit) struct output output = { fd, "test" };
	OWNED(stage_free)
	struct stage *writer = form == FORM_SCRIPT ? script_writer_new(&output, &script)
						   : perf_writer_new(&output, &perf);
	off_t size;

	assert_ok(stage_take(writer, &(struct event){ EVENT_HEADER, .header = header }));
	assert_ok(stage_take(writer, &(struct event){ EVENT_TRIGGER, .trigger = trigger }));
	give_samples(writer, given, seed, count);
	size = lseek(fd, 0, SEEK_END);
	ck_assert_int_eq(pread(fd, buffer_room(file, size), size, 0), size);
	file->size = size;
}

static struct error *read_samples(enum form form, const void *bytes, size_t size,
				  struct listing *read)
{
	OWNED(close) int fd = file_of(bytes, size);
	CLEANUP(input_deinit) struct input input = { fd, "test" };
	CLEANUP(catalog_deinit) struct catalog catalog = { 0 };
	CLEANUP(perf_metadata_deinit) struct perf_metadata metadata;

	perf_metadata_init(&metadata, &catalog);
	if (form == FORM_SCRIPT)
		return text_read(&input, &catalog, &read->stage, NULL);
	return perf_data_read(&input, NULL, &metadata, &read->stage, NULL);
}

TEST_ROWS(samples_come_back_as_they_were_written, 2 * FORM_COUNT)
{
	CLEANUP(listing_deinit) struct listing given = { .stage.take = list_sample };
	CLEANUP(listing_deinit) struct listing read = { .stage.take = list_sample };
	CLEANUP(buffer_deinit) struct buffer file = { 0 };

	write_samples(row % FORM_COUNT, row, 2000, &given, &file);
	assert_ok(read_samples(row % FORM_COUNT, file.bytes, file.size, &read));
	ck_assert(strcmp(buffer_string(&read.lines), buffer_string(&given.lines)) == 0);
}

TEST_ROWS(perf_data_cut_anywhere_gives_only_samples_that_were_written, FORM_SCRIPT)
{
	CLEANUP(listing_deinit) struct listing given = { .stage.take = list_sample };
	CLEANUP(buffer_deinit) struct buffer file = { 0 };
	size_t most = 0;

	write_samples(row, 1, 4, &given, &file);
	for (size_t size = 0; size <= file.size; size++) {
		CLEANUP(listing_deinit) struct listing read = { .stage.take = list_sample };

		error_free(read_samples(row, file.bytes, size, &read));
		ck_assert_msg(strncmp(buffer_string(&given.lines), buffer_string(&read.lines),
				      read.lines.size) == 0,
			      "cut at %zu", size);
		ck_assert_uint_ge(read.lines.size, most);
		most = read.lines.size;
	}
	ck_assert_uint_eq(most, given.lines.size);
}

/* These formats have no checksum, so a flipped byte can change a sample. */
TEST_ROWS(flipped_byte_in_perf_data_or_text_never_crashes, FORM_COUNT)
{
	CLEANUP(listing_deinit) struct listing given = { .stage.take = list_sample };
	CLEANUP(buffer_deinit) struct buffer file = { 0 };

	write_samples(row, 1, 2, &given, &file);
	/* The size picks the output, and text cannot become every one. */
	buffer_repeat(&file, '\n', -file.size % 4);
	ck_assert_uint_gt(fuzz_flip_each_byte(fuzz_profile, &file), 0);
}
