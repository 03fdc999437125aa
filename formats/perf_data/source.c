#include "formats/perf_data/source.h"

#include <errno.h>

#define CUT_SHORT "is cut short"
#define HEADER_SIZE sizeof(struct perf_event_header)

struct perf_block {
	struct perf_blocks *owner;
	struct perf_block *next_spare;
	size_t references;
	uint8_t bytes[PERF_BLOCK_SIZE];
};

_Static_assert(PERF_BLOCK_SIZE > 2 * UINT16_MAX && offsetof(struct perf_block, bytes) % 8 == 0,
	       "a block holds any record, aligned as it is in the file");

static struct perf_block *block_new(struct perf_blocks *blocks)
{
	struct perf_block *block = blocks->spare;

	if (block)
		blocks->spare = block->next_spare;
	else
		block = malloc(sizeof(*block));
	if (!block)
		return NULL;
	block->owner = blocks;
	block->references = 1;
	blocks->used_bytes += PERF_BLOCK_SIZE;
	return block;
}

void perf_block_hold(struct perf_block *block)
{
	block->references++;
}

void perf_block_release(struct perf_block *block)
{
	if (!block || --block->references)
		return;
	block->next_spare = block->owner->spare;
	block->owner->spare = block;
	block->owner->used_bytes -= PERF_BLOCK_SIZE;
}

void perf_blocks_deinit(struct perf_blocks *blocks)
{
	while (blocks->spare) {
		struct perf_block *block = blocks->spare;

		blocks->spare = block->next_spare;
		free(block);
	}
}

static struct cursor window_bytes(const struct perf_window *window)
{
	return cursor_over(window->block ? window->block->bytes + window->start : NULL,
			   window->end - window->start);
}

/* For a window that holds less than a record. If its block is full, it moves to a new one. */
static bool window_make_room(struct perf_window *window, struct perf_blocks *blocks)
{
	struct cursor rest = window_bytes(window);
	struct perf_block *block;

	if (window->block && window->end < PERF_BLOCK_SIZE)
		return true;
	block = block_new(blocks);
	if (!block)
		return false;
	memcpy(block->bytes, rest.bytes, rest.size);
	perf_block_release(window->block);
	*window = (struct perf_window){ block, 0, rest.size };
	return true;
}

/* Takes a record if the whole of one is there. */
static bool window_take(struct perf_source *source, struct perf_window *window,
			struct perf_raw_record *record)
{
	struct cursor ahead = window_bytes(window);
	struct perf_event_header header;

	if (ahead.size < HEADER_SIZE)
		return false;
	memcpy(&header, ahead.bytes, HEADER_SIZE);
	if (unlikely(header.size < HEADER_SIZE))
		source->flaw = "is damaged: a record is smaller than its header";
	if (header.size > ahead.size || source->flaw)
		return false;
	*record = (struct perf_raw_record){ header.type, header.misc,
					    cursor_slice(&ahead, header.size), window->block,
					    PERF_NO_POSITION };
	window->start += header.size;
	return true;
}

/* What was peeked at, to tell the format, comes first. */
static struct error *read_pipe(struct input *pipe, uint8_t *to, size_t room, ssize_t *count)
{
	struct cursor ahead;

	TRY(input_peek(pipe, 0, &ahead));
	if (ahead.size) {
		*count = MIN(room, ahead.size);
		cursor_copy(&ahead, to, *count);
		input_consume(pipe, *count);
	} else {
		*count = TEMP_FAILURE_RETRY(read(pipe->fd, to, room));
	}
	return NULL;
}

static struct error *fill(struct perf_source *source, bool *has_ended)
{
	struct perf_window *window = &source->plain;
	uint64_t from = source->position + (window->end - window->start);
	ssize_t count = 0;
	uint8_t *to;
	size_t room;

	TRY_ALLOC(window_make_room(window, source->blocks));
	to = window->block->bytes + window->end;
	room = MIN(PERF_BLOCK_SIZE - window->end, source->end - from);
	if (source->pipe)
		TRY(read_pipe(source->pipe, to, room, &count));
	else
		count = TEMP_FAILURE_RETRY(pread(source->fd, to, room, (off_t)from));
	if (count < 0)
		return error_system(errno, "cannot read %s", source->name);
	window->end += count;
	*has_ended = !count;
	return NULL;
}

static bool ends_early(const struct perf_source *source)
{
	return source->plain.start < source->plain.end ||
	       source->unpacked.start < source->unpacked.end ||
	       (source->end != UINT64_MAX && source->position < source->end);
}

static struct error *next_plain(struct perf_source *source, struct perf_raw_record *record)
{
	bool has_ended = false;

	while (!window_take(source, &source->plain, record)) {
		if (source->flaw)
			return NULL;
		TRY(fill(source, &has_ended));
		if (has_ended) {
			source->flaw = ends_early(source) ? CUT_SHORT : NULL;
			return NULL;
		}
	}
	if (!source->pipe)
		record->position = source->position;
	source->position += record->bytes.size;
	return NULL;
}

/* The compressed records of a file make one zstd stream, and a record in it may span several. */
static struct error *begin_unpacking(struct perf_source *source, struct perf_raw_record *record)
{
	struct cursor *bytes = &record->bytes;
	uint64_t size;

	cursor_skip(bytes, HEADER_SIZE);
	size = record->type == PERF_USER_COMPRESSED2 ? cursor_u64(bytes) : cursor_left(bytes);
	source->packed = (ZSTD_inBuffer){ .src = cursor_bytes(bytes, size), .size = size };
	if (bytes->failed)
		source->flaw = "is damaged: a compressed record is smaller than its contents";
	if (!source->zstd)
		source->zstd = ZSTD_createDStream();
	TRY_ALLOC(source->zstd);
	source->may_unpack_more = true;
	return NULL;
}

static struct error *unpack(struct perf_source *source)
{
	struct perf_window *window = &source->unpacked;
	ZSTD_outBuffer out;

	TRY_ALLOC(window_make_room(window, source->blocks));
	out = (ZSTD_outBuffer){ window->block->bytes, PERF_BLOCK_SIZE, window->end };
	if (ZSTD_isError(ZSTD_decompressStream(source->zstd, &out, &source->packed)))
		source->flaw = "is damaged: zstd cannot unpack a compressed record";
	window->end = out.pos;
	source->may_unpack_more = source->packed.pos < source->packed.size || out.pos == out.size;
	return NULL;
}

struct error *perf_source_next(struct perf_source *source, struct perf_raw_record *record)
{
	for (;;) {
		record->block = NULL;
		if (window_take(source, &source->unpacked, record) || source->flaw)
			return NULL;
		if (source->may_unpack_more) {
			TRY(unpack(source));
			continue;
		}
		TRY(next_plain(source, record));
		if (!record->block ||
		    (record->type != PERF_USER_COMPRESSED && record->type != PERF_USER_COMPRESSED2))
			return NULL;
		TRY(begin_unpacking(source, record));
	}
}

struct error *perf_source_take_trailer(struct perf_source *source, uint64_t size, struct buffer *to)
{
	bool has_ended = false;

	/* The bytes that are still to be unpacked lie in the window that this would move. */
	if (source->may_unpack_more)
		source->flaw = "is damaged: a compressed record holds one that never is";
	while (size && !source->flaw) {
		struct cursor ahead = window_bytes(&source->plain);
		size_t count = MIN(size, ahead.size);

		if (to)
			buffer_add(to, ahead.bytes, count);
		source->plain.start += count;
		source->position += count;
		size -= count;
		if (size)
			TRY(fill(source, &has_ended));
		if (has_ended)
			source->flaw = CUT_SHORT;
	}
	TRY_ALLOC(!to || !to->failed);
	return NULL;
}

struct error *perf_source_read_at(const struct perf_source *source, struct perf_file_section part,
				  struct buffer *to)
{
	to->size = 0;
	if (part.offset > INT64_MAX / 2)
		return NULL;
	/* The buffer grows with what is really there, whatever size a damaged file claims. */
	while (to->size < MIN(part.size, PERF_MAX_PART_SIZE)) {
		size_t wanted = MIN(part.size - to->size, MIB);
		uint8_t *room = buffer_room(to, wanted);
		ssize_t count;

		TRY_ALLOC(room);
		count = TEMP_FAILURE_RETRY(
			pread(source->fd, room, wanted, (off_t)(part.offset + to->size)));
		if (count < 0)
			return error_system(errno, "cannot read %s", source->name);
		if (!count)
			break;
		to->size += count;
	}
	return NULL;
}

void perf_source_deinit(struct perf_source *source)
{
	perf_block_release(source->plain.block);
	perf_block_release(source->unpacked.block);
	ZSTD_freeDStream(source->zstd);
}
