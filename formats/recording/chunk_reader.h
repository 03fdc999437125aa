/* Finds the intact chunks of a recording, whatever lies between them, and reads their fields. */
#pragma once

#include <zstd.h>

#include "core/build_id.h"
#include "core/stream.h"
#include "formats/recording/layout.h"

enum chunk_status {
	CHUNK_INTACT,
	CHUNK_DAMAGED, /* these bytes were passed over */
	CHUNK_CUT,     /* so were these, because the input ends before their chunk does */
	CHUNK_NONE,    /* the input has ended */
	CHUNK_OTHER_RECORDING,
};

struct chunk {
	enum chunk_status status;
	uint64_t position;     /* in the input; the chunk ends where the input now stands */
	struct cursor records; /* if intact; valid until the next chunk */
	const char *problem;   /* if damaged or cut */
};

struct chunk_reader {
	struct input *input;
	struct buffer content;
	ZSTD_DCtx *zstd;
	uint64_t tried_until; /* how far failed attempts have read */
	unsigned retries;     /* the attempts that began before that */
};

/* Reads the signature, and refuses what is no recording that this version can read. */
MUST_CHECK struct error *chunk_reader_start(struct chunk_reader *chunks, uint32_t *version);
MUST_CHECK struct error *chunk_reader_next(struct chunk_reader *chunks, struct chunk *chunk);
void chunk_reader_deinit(struct chunk_reader *chunks);

/* Fields. One that is out of bounds marks the cursor as failed. */

static inline uint32_t chunk_reader_number(struct cursor *from, uint32_t max)
{
	uint64_t number = cursor_varint(from);

	if (likely(number <= max))
		return number;
	from->failed = true;
	return 0;
}

const char *chunk_reader_text(struct cursor *from);
const uint8_t *chunk_reader_bytes(struct cursor *from, uint32_t *size);
struct build_id chunk_reader_build_id(struct cursor *from);

/* The number of one of @count definitions, or 0. */
uint32_t chunk_reader_reference(struct cursor *from, size_t count, uint32_t *highest);
