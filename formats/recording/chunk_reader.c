#include "formats/recording/chunk_reader.h"

#include <errno.h>
#include <zstd_errors.h>

#include "formats/recording.h"

/* From RFC 8878, 3.1.1. */
#define FRAME_MAGIC "\x28\xb5\x2f\xfd"
#define FRAME_MAGIC_SIZE 4
#define FRAME_HEADER_MAX_SIZE 18
#define FRAME_HAS_CHECKSUM (1 << 2)

#define STORED_MAX_SIZE ZSTD_COMPRESSBOUND(CHUNK_MAX_SIZE)

/* Bounds how often the same bytes are tried, so that false starts cannot take quadratic time. */
#define MAX_RETRIES 8

bool recording_has_magic(struct cursor start)
{
	return cursor_left(&start) >= RECORDING_MAGIC_SIZE &&
	       cursor_accept(&start, RECORDING_SIGNATURE, RECORDING_SIGNATURE_SIZE);
}

struct error *chunk_reader_start(struct chunk_reader *chunks, uint32_t *version)
{
	const char *name = chunks->input->name;
	struct cursor start;

	TRY(input_peek(chunks->input, RECORDING_MAGIC_SIZE, &start));
	if (!recording_has_magic(start))
		return error_new(EINVAL, "%s is not a dwprof recording", name);
	cursor_skip(&start, RECORDING_SIGNATURE_SIZE);
	*version = cursor_u16(&start);
	if (!*version)
		return error_new(EINVAL, "%s is damaged: there is no format version 0", name);
	if (*version > RECORDING_VERSION)
		return error_new(
			ENOTSUP,
			"%s has format version %u, and this dwprof reads up to version %d; "
			"use a newer dwprof",
			name, *version, RECORDING_VERSION);
	input_consume(chunks->input, RECORDING_MAGIC_SIZE);
	chunks->zstd = ZSTD_createDCtx();
	TRY_ALLOC(chunks->zstd);
	ZSTD_DCtx_setParameter(chunks->zstd, ZSTD_d_windowLogMax, CHUNK_MAX_WINDOW_LOG);
	return NULL;
}

static void reject(struct chunk *chunk, enum chunk_status status, const char *problem)
{
	chunk->status = status;
	chunk->problem = problem;
}

static void reject_as_cut(struct chunk *chunk)
{
	reject(chunk, CHUNK_CUT, "a chunk is incomplete");
}

/* The size that the frame declares for its content, unless this rejects the chunk. */
static size_t check_header(struct cursor header, struct chunk *chunk)
{
	uint64_t size = ZSTD_getFrameContentSize(header.bytes, header.size);

	if (memcmp(header.bytes, FRAME_MAGIC, MIN(header.size, FRAME_MAGIC_SIZE)) != 0) {
		reject(chunk, CHUNK_DAMAGED, "no chunk begins there");
		return 0;
	}
	cursor_skip(&header, FRAME_MAGIC_SIZE);
	if (header.size < FRAME_HEADER_MAX_SIZE)
		reject_as_cut(chunk);
	else if (size >= ZSTD_CONTENTSIZE_ERROR || !(cursor_u8(&header) & FRAME_HAS_CHECKSUM))
		reject(chunk, CHUNK_DAMAGED, "a chunk lacks its size or its checksum");
	else if (size > CHUNK_MAX_SIZE)
		reject(chunk, CHUNK_DAMAGED, "a chunk is larger than the limit of 32 MiB");
	return size;
}

/* Consumes nothing: a damaged frame can seem to reach over the intact ones after it. */
static struct error *decompress(struct chunk_reader *chunks, size_t size, struct chunk *chunk,
				size_t *used)
{
	/* The spare byte lets zstd go on to the checksum, or find that there is too much. */
	ZSTD_outBuffer out = { .dst = buffer_room(&chunks->content, size + 1), .size = size + 1 };
	size_t result = 1;

	TRY_ALLOC(out.dst);
	ZSTD_DCtx_reset(chunks->zstd, ZSTD_reset_session_only);
	while (result && chunk->status == CHUNK_INTACT) {
		struct cursor ahead;
		ZSTD_inBuffer in;

		TRY(input_peek(chunks->input, *used + 1, &ahead));
		if (ahead.size == *used) {
			reject_as_cut(chunk);
			break;
		}
		in = (ZSTD_inBuffer){ .src = ahead.bytes, .size = ahead.size, .pos = *used };
		result = ZSTD_decompressStream(chunks->zstd, &out, &in);
		TRY_ALLOC(ZSTD_getErrorCode(result) != ZSTD_error_memory_allocation);
		*used = in.pos;
		if (ZSTD_isError(result))
			reject(chunk, CHUNK_DAMAGED, ZSTD_getErrorName(result));
		else if (out.pos > size || *used > STORED_MAX_SIZE)
			reject(chunk, CHUNK_DAMAGED, "a chunk is larger than it declares");
	}
	chunk->records = cursor_over(out.dst, out.pos);
	return NULL;
}

/* Moves to the next bytes that look like the start of a frame, or to the end. */
static struct error *find_frame(struct input *input)
{
	for (;;) {
		struct cursor ahead;
		const uint8_t *found;

		TRY(input_peek(input, FRAME_MAGIC_SIZE, &ahead));
		if (ahead.size < FRAME_MAGIC_SIZE) {
			input_consume(input, ahead.size);
			return NULL;
		}
		found = memmem(ahead.bytes, ahead.size, FRAME_MAGIC, FRAME_MAGIC_SIZE);
		if (found) {
			input_consume(input, found - ahead.bytes);
			return NULL;
		}
		input_consume(input, ahead.size - (FRAME_MAGIC_SIZE - 1));
	}
}

static struct error *pass_over(struct chunk_reader *chunks, size_t used)
{
	struct input *input = chunks->input;

	chunks->retries = input->position < chunks->tried_until ? chunks->retries + 1 : 0;
	chunks->tried_until = MAX(chunks->tried_until, input->position + MAX(used, 1));
	input_consume(input,
		      chunks->retries < MAX_RETRIES ? 1 : chunks->tried_until - input->position);
	return find_frame(input);
}

struct error *chunk_reader_next(struct chunk_reader *chunks, struct chunk *chunk)
{
	struct cursor ahead;
	size_t size, used = 0;

	*chunk = (struct chunk){ .status = CHUNK_INTACT, .position = chunks->input->position };
	/* No chunk is shorter than this, so the peek never waits for the one after it. */
	TRY(input_peek(chunks->input, FRAME_HEADER_MAX_SIZE, &ahead));
	if (!ahead.size || recording_has_magic(ahead)) {
		chunk->status = ahead.size ? CHUNK_OTHER_RECORDING : CHUNK_NONE;
		return NULL;
	}
	size = check_header(ahead, chunk);
	if (chunk->status == CHUNK_INTACT)
		TRY(decompress(chunks, size, chunk, &used));
	if (chunk->status != CHUNK_INTACT)
		return pass_over(chunks, used);
	input_consume(chunks->input, used);
	return NULL;
}

void chunk_reader_deinit(struct chunk_reader *chunks)
{
	buffer_deinit(&chunks->content);
	ZSTD_freeDCtx(chunks->zstd);
}

const char *chunk_reader_text(struct cursor *from)
{
	size_t start = from->position;
	const char *text = cursor_string(from);

	from->failed |= from->position - start > RECORD_MAX_TEXT + 1;
	return text;
}

const uint8_t *chunk_reader_bytes(struct cursor *from, uint32_t *size)
{
	const uint8_t *bytes;

	*size = chunk_reader_number(from, RECORD_MAX_SIZE);
	bytes = cursor_bytes(from, *size);
	if (!bytes)
		*size = 0;
	return bytes;
}

struct build_id chunk_reader_build_id(struct cursor *from)
{
	struct build_id id = { .is_hash = chunk_reader_number(from, true) };

	id.size = chunk_reader_number(from, BUILD_ID_MAX);
	cursor_copy(from, id.bytes, id.size);
	return id;
}

uint32_t chunk_reader_reference(struct cursor *from, size_t count, uint32_t *highest)
{
	uint32_t code = chunk_reader_number(from, UINT32_MAX), number;

	if (code == REFERENCE_NONE)
		return 0;
	number = code == REFERENCE_NEXT ? *highest + 1 : code - 1;
	if (number > count) {
		from->failed = true;
		return 0;
	}
	*highest = MAX(*highest, number);
	return number;
}
