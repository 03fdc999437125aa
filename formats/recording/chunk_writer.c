#include "formats/recording/chunk_writer.h"

#include <errno.h>
#include <zstd_errors.h>

#include "formats/recording.h"

/* A smaller lane does not pay for entropy tables of its own. */
#define OWN_BLOCK_SIZE 512

/* Records are short. With short matches and one small table, level 1 packs them as level 3 does. */
#define LEVEL 1
#define MIN_MATCH 4
#define HASH_LOG 14

static void widen_length(struct buffer *to, size_t start, size_t length)
{
	size_t extra = 0;

	for (size_t rest = length >> 7; rest; rest >>= 7)
		extra++;
	if (!buffer_room(to, extra))
		return;
	memmove(to->bytes + start + extra, to->bytes + start, length);
	to->size = start - 1;
	buffer_varint(to, length);
	to->size += length;
}

void chunk_writer_end(struct chunk_writer *chunks, enum lane lane)
{
	struct buffer *to = &chunks->lanes[lane];
	size_t start = chunks->body_starts[lane], length = to->size - start;

	if (likely(length < 0x80 && !to->failed))
		to->bytes[start - 1] = length;
	else if (!to->failed)
		widen_length(to, start, length);
	chunks->size += to->size - start + 2;
	chunks->overflowed |= length > RECORD_MAX_SIZE;
}

void chunk_writer_text(struct buffer *to, const char *text)
{
	if (text)
		buffer_add(to, text, strnlen(text, RECORD_MAX_TEXT));
	buffer_u8(to, 0);
}

void chunk_writer_bytes(struct buffer *to, const void *bytes, size_t size)
{
	buffer_varint(to, size);
	buffer_add(to, bytes, size);
}

void chunk_writer_build_id(struct buffer *to, const struct build_id *id)
{
	buffer_varint(to, id->is_hash);
	chunk_writer_bytes(to, id->bytes, id->size);
}

void chunk_writer_reference(struct buffer *to, uint32_t number, uint32_t *highest)
{
	if (!number)
		buffer_varint(to, REFERENCE_NONE);
	else
		buffer_varint(to, number == *highest + 1 ? REFERENCE_NEXT : number + 1);
	*highest = MAX(*highest, number);
}

static struct error *check_zstd(const struct chunk_writer *chunks, size_t result)
{
	if (!ZSTD_isError(result))
		return NULL;
	TRY_ALLOC(ZSTD_getErrorCode(result) != ZSTD_error_memory_allocation);
	return error_new(EIO, "cannot compress %s: %s", chunks->output->name,
			 ZSTD_getErrorName(result));
}

static struct error *set_parameter(struct chunk_writer *chunks, ZSTD_cParameter which, int value)
{
	return check_zstd(chunks, ZSTD_CCtx_setParameter(chunks->zstd, which, value));
}

static struct error *start_file(struct chunk_writer *chunks)
{
	struct buffer *to = &chunks->output->pending;

	buffer_add(to, RECORDING_SIGNATURE, RECORDING_SIGNATURE_SIZE);
	buffer_uint(to, RECORDING_VERSION, sizeof(uint16_t));
	chunks->zstd = ZSTD_createCCtx();
	TRY_ALLOC(chunks->zstd);
	TRY(set_parameter(chunks, ZSTD_c_checksumFlag, 1));
	TRY(set_parameter(chunks, ZSTD_c_compressionLevel, LEVEL));
	if (chunks->has_raw_stacks)
		return NULL;
	TRY(set_parameter(chunks, ZSTD_c_minMatch, MIN_MATCH));
	return set_parameter(chunks, ZSTD_c_hashLog, HASH_LOG);
}

static void add_opening(struct chunk_writer *chunks)
{
	struct buffer *to = chunk_writer_begin(chunks, LANE_OPENING, RECORD_CHUNK);

	buffer_u32(to, chunks->recording_id);
	buffer_varint(to, chunks->sequence++);
	buffer_varint(to, chunks->restarts ? CHUNK_RESTARTS : 0);
	chunk_writer_end(chunks, LANE_OPENING);
	chunks->restarts = false;
}

static struct error *compress_lane(struct chunk_writer *chunks, const struct buffer *lane,
				   ZSTD_EndDirective directive)
{
	struct buffer *to = &chunks->output->pending;
	ZSTD_inBuffer in = { .src = lane->bytes, .size = lane->size };
	size_t unflushed;

	TRY_ALLOC(!lane->failed);
	do {
		ZSTD_outBuffer out = { .size = ZSTD_compressBound(lane->size) };

		out.dst = buffer_room(to, out.size);
		TRY_ALLOC(out.dst);
		unflushed = ZSTD_compressStream2(chunks->zstd, &out, &in, directive);
		TRY(check_zstd(chunks, unflushed));
		to->size += out.pos;
	} while (in.pos < in.size || (directive != ZSTD_e_continue && unflushed));
	return NULL;
}

struct error *chunk_writer_close(struct chunk_writer *chunks)
{
	if (!chunks->size)
		return NULL;
	add_opening(chunks);
	if (chunks->overflowed || chunks->size > CHUNK_MAX_SIZE)
		return error_new(EFBIG,
				 "cannot write to %s: an event is larger than the format allows",
				 chunks->output->name);
	if (!chunks->zstd)
		TRY(start_file(chunks));
	TRY(check_zstd(chunks, ZSTD_CCtx_setPledgedSrcSize(chunks->zstd, chunks->size)));
	for (size_t i = 0; i < LANE_COUNT; i++) {
		struct buffer *lane = &chunks->lanes[i];
		ZSTD_EndDirective directive =
			lane->size < OWN_BLOCK_SIZE ? ZSTD_e_continue : ZSTD_e_flush;

		TRY(compress_lane(chunks, lane, i == LANE_COUNT - 1 ? ZSTD_e_end : directive));
		lane->size = 0;
	}
	chunks->size = 0;
	return output_flush(chunks->output);
}

void chunk_writer_deinit(struct chunk_writer *chunks)
{
	for (size_t i = 0; i < LANE_COUNT; i++)
		buffer_deinit(&chunks->lanes[i]);
	ZSTD_freeCCtx(chunks->zstd);
}
