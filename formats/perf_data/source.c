#include "formats/perf_data/source.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <zstd_errors.h>

#define CUT_SHORT "is cut short"
#define HEADER_SIZE sizeof(struct perf_event_header)

/* Mappings start at multiples of a huge page, and overlap by the largest record. */
#define MAPPING_STEP (2 * MIB)
#define MAPPING_SIZE (MAPPING_STEP + 64 * KIB)

/* The window of perf's highest level, -z22. */
#define MAX_WINDOW_LOG 27

/* What one compressed record, of under 64 KiB, may hold: over 4,000 times its size. */
#define MAX_UNPACKED_SIZE (256 * MIB)

struct perf_block {
	struct perf_blocks *owner;
	struct perf_block *next_spare;
	size_t references;
	size_t size;
	uint8_t *bytes; /* @own_bytes, or a mapping of the file */
	uint8_t own_bytes[];
};

_Static_assert(PERF_BLOCK_SIZE > 2 * (size_t)UINT16_MAX && sizeof(struct perf_block) % 8 == 0,
	       "a block holds any record, aligned as it is in the file");

static void block_init(struct perf_block *block, struct perf_blocks *blocks, uint8_t *bytes,
		       size_t size)
{
	*block = (struct perf_block){ .owner = blocks, .references = 1, .size = size };
	block->bytes = bytes;
	blocks->used_bytes += size;
}

static struct perf_block *block_new(struct perf_blocks *blocks)
{
	struct perf_block *block = blocks->spare;

	if (block)
		blocks->spare = block->next_spare;
	else
		block = malloc(sizeof(*block) + PERF_BLOCK_SIZE);
	if (block)
		block_init(block, blocks, block->own_bytes, PERF_BLOCK_SIZE);
	return block;
}

static struct perf_block *block_map(struct perf_blocks *blocks, int fd, uint64_t start, size_t size)
{
	OWNED(free) struct perf_block *block = malloc(sizeof(*block));
	void *bytes =
		block ? mmap(NULL, size, PROT_READ, MAP_SHARED | MAP_POPULATE, fd, (off_t)start)
		      : MAP_FAILED;

	if (bytes == MAP_FAILED)
		return NULL;
	block_init(block, blocks, bytes, size);
	return TAKE(block);
}

void perf_block_hold(struct perf_block *block)
{
	block->references++;
}

void perf_block_release(struct perf_block *block)
{
	if (!block || --block->references)
		return;
	block->owner->used_bytes -= block->size;
	if (block->bytes == block->own_bytes) {
		block->next_spare = block->owner->spare;
		block->owner->spare = block;
	} else {
		munmap(block->bytes, block->size);
		free(block);
	}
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

	if (window->block && window->end < window->block->size)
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
	*record = (struct perf_raw_record){ header.type, cursor_slice(&ahead, header.size),
					    window->block, PERF_NO_POSITION };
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

/* Moves the window on to a mapping that reaches past @from, if the file does and can be mapped. */
static bool map_more(struct perf_source *source, uint64_t from)
{
	uint64_t start = source->position / MAPPING_STEP * MAPPING_STEP, end;
	struct perf_block *block;
	struct stat status;

	if (!source->may_map || fstat(source->fd, &status) != 0)
		return false;
	end = MIN(MIN((uint64_t)status.st_size, source->end), start + MAPPING_SIZE);
	block = end > from ? block_map(source->blocks, source->fd, start, end - start) : NULL;
	source->may_map = block;
	if (!block)
		return false;
	perf_block_release(source->plain.block);
	source->plain = (struct perf_window){ block, source->position - start, end - start };
	return true;
}

static struct error *fill(struct perf_source *source, bool *has_ended)
{
	struct perf_window *window = &source->plain;
	uint64_t from = source->position + (window->end - window->start);
	ssize_t count = 0;
	uint8_t *to;
	size_t room;

	*has_ended = false;
	if (map_more(source, from))
		return NULL;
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
	if (!source->zstd) {
		source->zstd = ZSTD_createDStream();
		TRY_ALLOC(source->zstd);
		ZSTD_DCtx_setParameter(source->zstd, ZSTD_d_windowLogMax, MAX_WINDOW_LOG);
	}
	source->unpacked_size = 0;
	source->may_unpack_more = true;
	return NULL;
}

static struct error *unpack(struct perf_source *source)
{
	struct perf_window *window = &source->unpacked;
	ZSTD_ErrorCode code;
	ZSTD_outBuffer out;

	TRY_ALLOC(window_make_room(window, source->blocks));
	out = (ZSTD_outBuffer){ window->block->bytes, PERF_BLOCK_SIZE, window->end };
	code = ZSTD_getErrorCode(ZSTD_decompressStream(source->zstd, &out, &source->packed));
	TRY_ALLOC(code != ZSTD_error_memory_allocation);
	source->unpacked_size += out.pos - window->end;
	if (code == ZSTD_error_frameParameter_windowTooLarge)
		source->flaw = "is past a limit: its zstd window is over 128 MiB";
	else if (code != ZSTD_error_no_error)
		source->flaw = "is damaged: zstd cannot unpack a compressed record";
	else if (source->unpacked_size > MAX_UNPACKED_SIZE)
		source->flaw = "is past a limit: a compressed record holds over 256 MiB";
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
