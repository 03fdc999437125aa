/* A recording that is cut or damaged gives what is intact, nothing else, and says so. */
#include "tests/formats/recording_fixture.h"

static void make_small_recording(struct take *take)
{
	take_start(take, false, 1);
	take_random_events(take, 24, 100 * NS_PER_MS);
	take_finish(take);
}

/* Whether what was read is the start of what was written, with a note if it is not all. */
static bool is_honest(struct take *take, struct transcript *read)
{
	const struct buffer *given = &take->given.lines;

	if (read->lines.size > given->size ||
	    memcmp(buffer_string(&read->lines), given->bytes, read->lines.size) != 0)
		return false;
	return read->lines.size == given->size || read->note_text.size;
}

TEST(recording_cut_anywhere_gives_its_whole_chunks)
{
	CLEANUP(take_deinit) struct take take;
	size_t chunks = 0, last_size = 0;

	make_small_recording(&take);
	for (size_t size = 0; size < take.file.size; size++) {
		CLEANUP(transcript_deinit) struct transcript read;
		OWNED(error_free) struct error *error = read_bytes(take.file.bytes, size, &read);
		bool ends_chunk = size == chunk_position(&take.file, chunks + 1);

		chunks += ends_chunk;
		ck_assert_msg(chunks ? !error && is_honest(&take, &read) &&
					       strstr(buffer_string(&read.note_text), "cut short")
				     : error != NULL,
			      "cut at %zu", size);
		ck_assert_int_eq(read.lines.size > last_size, ends_chunk);
		last_size = read.lines.size;
	}
	ck_assert_uint_ge(chunks, 3);
}

TEST_ROWS(flipped_bits_never_give_an_event_that_was_not_recorded, 2)
{
	CLEANUP(take_deinit) struct take take;

	make_small_recording(&take);
	for (size_t i = 0; i < take.file.size; i++) {
		CLEANUP(transcript_deinit) struct transcript read;
		OWNED(error_free) struct error *error = NULL;
		uint8_t mask = row ? 0xff : 1 << i % 8;

		take.file.bytes[i] ^= mask;
		error = read_bytes(take.file.bytes, take.file.size, &read);
		take.file.bytes[i] ^= mask;
		ck_assert_msg(error ? i < chunk_position(&take.file, 1) : is_honest(&take, &read),
			      "flipped at %zu", i);
	}
}

static void give(struct take *take, enum event_type type, uint32_t pid, uint32_t tid,
		 const char *comm)
{
	take_give(take, (struct event){ .type = type, .pid = pid, .tid = tid, .comm = comm });
}

static void give_fork(struct take *take, uint32_t pid, uint32_t tid, uint32_t parent)
{
	take_give(take,
		  (struct event){
			  .type = EVENT_FORK, .pid = pid, .tid = tid, .fork = { parent, parent } });
}

static void give_mapping(struct take *take, uint32_t pid, uint64_t start, uint64_t end,
			 const char *path)
{
	take_give(take, (struct event){ .type = EVENT_MAPPING,
					.pid = pid,
					.tid = pid,
					.mapping = { .start = start, .end = end, .path = path } });
}

static void give_code(struct take *take, uint32_t pid, const char *module, uint64_t address)
{
	struct code_event code = { .address = address,
				   .bytes = (const uint8_t *)"code",
				   .size = 4 };

	code.module = module ? catalog_module(&take->catalog, module, NULL) : NULL;
	take_give(take, (struct event){ .type = EVENT_CODE, .pid = pid, .tid = pid, .code = code });
}

/* All of this is in the second chunk. Then comes a restart, and one sample. */
static void make_recording_with_restart(struct take *take)
{
	take_start(take, true, 0);
	give(take, EVENT_COMM, 1, 1, "server");
	give_mapping(take, 1, 0x1000, 0x5000, "/outer");
	give_code(take, 0, MODULE_VDSO, 0);
	give_code(take, 1, NULL, 0x1800);
	give_code(take, 1, NULL, 0x2800);
	give_fork(take, 2, 2, 1);
	give_mapping(take, 1, 0x2000, 0x3000, "/inner");
	give_fork(take, 2, 3, 2);
	give(take, EVENT_EXIT, 2, 2, NULL);
	give_fork(take, 4, 4, 1);
	give(take, EVENT_EXEC, 4, 4, "tool");
	give_fork(take, 5, 5, 1);
	give(take, EVENT_EXIT, 5, 5, NULL);
	take_fill_span(take);
	take_sample(take, NULL, 0);
	take_finish(take);
}

TEST_ROWS(reader_resumes_after_damage_with_the_live_state, 2)
{
	static const char *const wanted[] = {
		"header",
		"trigger",
		"code 0 0 0 [vdso]",
		"code 1 1 1800",
		"comm 1 1 server",
		"comm 2 3 server",
		"comm 4 4 tool",
		"mapping 1 1 1000 2000 0 /outer",
		"mapping 1 1 2000 3000 0 /inner",
		"mapping 1 1 3000 5000 2000 /outer",
		"mapping 2 2 1000 5000 0 /outer",
		"sample",
		"end",
	};
	CLEANUP(take_deinit) struct take take;
	CLEANUP(transcript_deinit) struct transcript read;
	CLEANUP(buffer_deinit) struct buffer place = { 0 };

	make_recording_with_restart(&take);
	take.file.bytes[chunk_position(&take.file, row) + 20] ^= 0x55;
	assert_ok(read_bytes(take.file.bytes, take.file.size, &read));
	for (size_t i = 0; i < ARRAY_SIZE(wanted); i++)
		ck_assert_msg(transcript_count(&read, wanted[i]) == 1, "%s", wanted[i]);
	ck_assert_uint_eq(transcript_count(&read, ""), ARRAY_SIZE(wanted));
	buffer_printf(&place, "test.data is damaged at byte %zu ", chunk_position(&take.file, row));
	ck_assert_ptr_nonnull(strstr(buffer_string(&read.note_text), buffer_string(&place)));
}

/* Comparing each piece with all the others would take minutes. */
TEST(restart_repeats_the_latest_of_very_many_pieces_of_code)
{
	const uint64_t count = 100000;
	CLEANUP(take_deinit) struct take take;
	CLEANUP(transcript_deinit) struct transcript read;

	take_start(&take, true, 0);
	for (uint64_t i = 0; i < 2 * count; i++)
		give_code(&take, 1, NULL, i % count * 0x1000);
	give_mapping(&take, 1, 0x1000, (count - 1) * 0x1000, "/over");
	take_fill_span(&take);
	take_sample(&take, NULL, 0);
	take_finish(&take);
	take.file.bytes[chunk_position(&take.file, 1) + 20] ^= 0x55;
	assert_ok(read_bytes(take.file.bytes, take.file.size, &read));
	ck_assert_uint_eq(transcript_count(&read, "code"), 2);
	ck_assert_uint_eq(transcript_count(&read, "code 1 1 1869f000"), 1);
}

TEST(chunk_that_is_missing_whole_is_noticed)
{
	CLEANUP(take_deinit) struct take take;
	CLEANUP(transcript_deinit) struct transcript read;
	size_t start, end;

	make_recording_with_restart(&take);
	start = chunk_position(&take.file, 1);
	end = chunk_position(&take.file, 2);
	memmove(take.file.bytes + start, take.file.bytes + end, take.file.size - end);
	assert_ok(read_bytes(take.file.bytes, take.file.size - (end - start), &read));
	ck_assert_uint_eq(transcript_count(&read, "sample"), 1);
	ck_assert_ptr_nonnull(strstr(buffer_string(&read.note_text), "a chunk is missing"));
}

/* With its signature, as `cat` leaves it, and without, as it may lie in a sampled stack. */
TEST_ROWS(chunks_of_another_recording_give_no_events, 2)
{
	CLEANUP(take_deinit) struct take take;
	CLEANUP(take_deinit) struct take other;
	CLEANUP(transcript_deinit) struct transcript read;
	CLEANUP(buffer_deinit) struct buffer both = { 0 };
	size_t start = row ? RECORDING_MAGIC_SIZE : 0;

	make_small_recording(&take);
	make_recording_with_restart(&other);
	buffer_add(&both, take.file.bytes, take.file.size);
	buffer_add(&both, other.file.bytes + start, other.file.size - start);
	assert_ok(read_bytes(both.bytes, both.size, &read));
	ck_assert(is_honest(&take, &read) && read.lines.size == take.given.lines.size);
	ck_assert_ptr_nonnull(strstr(buffer_string(&read.note_text),
				     row ? "not of this recording" : "another recording"));
}
