/* Recordings put together byte by byte from docs/format.md, without dwprof's writer. */
#include <zstd.h>

#include "tests/formats/recording_fixture.h"

#define SIGNATURE "\x5d\x2a\x4d\x18\x08\0\0\0DWPROF"
#define ADD(to, literal) buffer_add(to, literal, sizeof(literal) - 1)
#define RECORD(to, type, literal) add_record(to, type, literal, sizeof(literal) - 1)

static void add_record(struct buffer *to, unsigned type, const void *body, size_t size)
{
	buffer_varint(to, type);
	buffer_varint(to, size);
	buffer_add(to, body, size);
}

/* A header, a trigger, and the definitions for a stack of `leaf` under an unnamed caller. */
static void add_start(struct buffer *to)
{
	RECORD(to, 1, "ABCD\0\1");
	RECORD(to, 32, "\x14\0\0\1r\0b\0h\0k\0c\0\0\2\0\0");
	RECORD(to, 2, "");
	RECORD(to, 33, "\0\0\0\0cycles\0\0\0\x63\0\0");
	RECORD(to, 8, "/app\0");
	RECORD(to, 9, "\1\0\0");
	RECORD(to, 10, "\7\2\1\0");
	RECORD(to, 11, "\x41\1\1leaf\0");
	RECORD(to, 12, "\xc8\x40\1\0\0\x20");
	RECORD(to, 12, "\0\1\1\0\5");
	RECORD(to, 13, "\0\2\1\1");
}

static struct error *read_records(const struct buffer *records, struct transcript *read)
{
	CLEANUP(buffer_deinit) struct buffer file = { 0 };
	size_t bound = ZSTD_compressBound(records->size);
	static ZSTD_CCtx *zstd; /* to make one takes longer than the rest */

	zstd = zstd ?: ZSTD_createCCtx();
	ADD(&file, SIGNATURE "\1\0");
	ZSTD_CCtx_setParameter(zstd, ZSTD_c_checksumFlag, 1);
	file.size += ZSTD_compress2(zstd, buffer_room(&file, bound), bound, records->bytes,
				    records->size);
	return read_bytes(file.bytes, file.size, read);
}

TEST_ROWS(reader_follows_the_document_and_skips_what_is_newer, 2)
{
	CLEANUP(buffer_deinit) struct buffer records = { 0 };
	CLEANUP(transcript_deinit) struct transcript read;

	add_start(&records);
	if (row) {
		RECORD(&records, 300, "a type from the future");
		RECORD(&records, 41, "\0\0\0\x63\1");
		RECORD(&records, 34,
		       "\x91\x40\x0c\1\x06"
		       "and its field");
		RECORD(&records, 43,
		       "\0\0\0"
		       "one more field");
	} else {
		RECORD(&records, 34, "\x11\x0c\1\x06");
		RECORD(&records, 43, "\0\0\0");
	}
	assert_ok(read_records(&records, &read));
	ck_assert_str_eq(buffer_string(&read.note_text), "");
	ck_assert_str_eq(buffer_string(&read.lines), "header 0 0 1 0 2 0 0 r b h k c @a\n"
						     "trigger 0 0 0 0 0 63 0 0 cycles @a\n"
						     "sample 7 8 0 0 3 1 0 0 /app (none) 0 0"
						     " leaf 40 /app 0 0 0 /app 0 0 0 45 0 0 0 0;"
						     " (no symbol) /app 0 0 0 20 0 1 1 2; @10\n"
						     "end 0 0 @10\n");
}

TEST_ROWS(start_lines_may_follow_a_name, 2)
{
	CLEANUP(buffer_deinit) struct buffer records = { 0 };
	CLEANUP(transcript_deinit) struct transcript read;

	add_start(&records);
	/* The first frame is on line 0x30 of /app, which may be 3 lines into its function. */
	if (row)
		RECORD(&records, 42, "\0\0\0\1\0\1\0\1\x30\6");
	else
		RECORD(&records, 42, "\0\0\0\1\0\1\0\1\x30");
	RECORD(&records, 34, "\x11\x0c\1\x06");
	RECORD(&records, 43, "\0\0\0");
	assert_ok(read_records(&records, &read));
	ck_assert_ptr_nonnull(
		strstr(buffer_string(&read.lines), row ? " /app 30 2d" : " /app 30 0"));
}

TEST_ROWS(unit_may_follow_a_trigger, 4)
{
	static const char *const expected[] = { "trigger 0 0 1 0 0 0 5 0 heap ",
						"trigger 0 0 1 0 0 0 5 1 heap ",
						"trigger 0 0 1 0 0 0 5 2 heap ",
						"trigger 0 0 1 0 0 0 5 0 heap " };
	CLEANUP(buffer_deinit) struct buffer records = { 0 };
	CLEANUP(transcript_deinit) struct transcript read;

	add_start(&records);
	if (row == 0)
		RECORD(&records, 33, "\0\0\0\1heap\0\0\0\0\5\0\0\0\0");
	else if (row == 1) /* nanoseconds, from a writer that stores no unit */
		RECORD(&records, 33, "\0\0\0\1heap\0\0\0\0\5\1\0\0\0");
	else if (row == 2) /* bytes */
		RECORD(&records, 33, "\0\0\0\1heap\0\0\0\0\5\0\0\0\0\2");
	else /* a unit from the future */
		RECORD(&records, 33, "\0\0\0\1heap\0\0\0\0\5\0\0\0\0\x63");
	RECORD(&records, 43, "\0\0\0");
	assert_ok(read_records(&records, &read));
	ck_assert_str_eq(buffer_string(&read.note_text), "");
	ck_assert_ptr_nonnull(strstr(buffer_string(&read.lines), expected[row]));
}

#define ROW(type, literal)                         \
	{                                          \
		type, literal, sizeof(literal) - 1 \
	}

static const struct {
	unsigned type;
	const char *body;
	size_t size;
} malformed[] = {
	ROW(0, ""),
	ROW(8, "no end"),
	ROW(9, "\2\0\0"), /* an undefined path */
	ROW(9, "\1\0\x21"
	       "a build id of thirty-three bytes."),
	ROW(11, "\0\0\0"),		 /* a symbol without a module */
	ROW(12, "\7\1\0\0\0"),		 /* no such kind */
	ROW(12, "\0\1\1\0\0"),		 /* the next symbol is undefined */
	ROW(12, "\0\1\0\x81\x08"),	 /* 1,025 lines */
	ROW(13, "\3\1\0\1"),		 /* an undefined parent */
	ROW(13, "\0\1\3"),		 /* the root has had only one callee */
	ROW(13, "\2\xff\xff\x3f\0\1"),	 /* one frame too deep */
	ROW(33, "\0\0\0\2\0\0\0\0\0\0"), /* a trigger out of order */
	ROW(34, "\0\0"),		 /* no thread */
	ROW(34, "\x03\0\1\3"),		 /* an undefined chain */
	ROW(34, "\x09\0\1\1"),		 /* an undefined trigger */
	ROW(34, "\x21\0\1\7\0"),	 /* no such end */
	ROW(34, "\x81\2\0\1\1\0\0\5"),	 /* five ranges */
	ROW(42, "\0\0\0\4\0\0"),	 /* the name of an undefined frame */
};

TEST_ROWS(malformed_record_ends_its_span_with_a_note, ARRAY_SIZE(malformed))
{
	CLEANUP(buffer_deinit) struct buffer records = { 0 };
	CLEANUP(transcript_deinit) struct transcript read;

	add_start(&records);
	add_record(&records, malformed[row].type, malformed[row].body, malformed[row].size);
	RECORD(&records, 43, "\0\0\0");
	assert_ok(read_records(&records, &read));
	ck_assert_uint_eq(transcript_count(&read, ""), 2);
	ck_assert_ptr_nonnull(strstr(buffer_string(&read.note_text), "a record is malformed"));
}

/* A checksum is no defence against a file that was made to be wrong. */
TEST_ROWS(changed_records_under_a_right_checksum_never_cost_the_header, 4)
{
	CLEANUP(take_deinit) struct take take;
	CLEANUP(buffer_deinit) struct buffer records = { 0 };
	size_t header_size;

	take_start(&take, true, row);
	take_random_events(&take, 30, NS_PER_MS);
	take_finish(&take);
	header_size = ZSTD_getFrameContentSize(take.file.bytes + RECORDING_MAGIC_SIZE,
					       take.file.size - RECORDING_MAGIC_SIZE);
	records.size =
		ZSTD_decompress(buffer_room(&records, MIB), MIB, take.file.bytes, take.file.size);
	ck_assert(!ZSTD_isError(records.size));
	for (size_t i = header_size; i < records.size; i++) {
		CLEANUP(transcript_deinit) struct transcript read = { 0 };
		uint8_t byte = records.bytes[i];

		/* Most of a snapshot is zeros. */
		if (!byte && !records.bytes[i - 1] && !records.bytes[i - 2])
			continue;
		records.bytes[i] ^= 1 << (i + row) % 8;
		assert_ok(read_records(&records, &read));
		ck_assert_uint_eq(transcript_count(&read, "header"), 1);
		records.bytes[i] = byte;
	}
}

static const struct {
	const char *words;
	const char *bytes;
	size_t size;
} refused[] = {
	ROW("not a dwprof recording", ""),
	ROW("not a dwprof recording", "\177ELF and some more of it"),
	ROW("format version 2, and this dwprof reads up to version 1", SIGNATURE "\2\0"),
	ROW("cut short", SIGNATURE "\1\0"),
	/* Frame headers by RFC 8878: a content of 1 TiB, a window of 1 GiB, and no checksum. */
	ROW("limit of 32 MiB", SIGNATURE "\1\0\x28\xb5\x2f\xfd\xc4\0\0\0\0\0\0\1\0\0"
					 "padding"),
	ROW("too much memory", SIGNATURE "\1\0\x28\xb5\x2f\xfd\x84\xa0\0\0\0\1\x08\0\1"
					 "some padding"),
	ROW("checksum", SIGNATURE "\1\0\x28\xb5\x2f\xfd\x20\x0a\x51\0\0"
				  "ten bytes."),
};

TEST_ROWS(unreadable_file_is_refused_with_its_reason, ARRAY_SIZE(refused))
{
	CLEANUP(transcript_deinit) struct transcript read;

	assert_fails(read_bytes(refused[row].bytes, refused[row].size, &read), refused[row].words);
}
