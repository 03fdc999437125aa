/*
 * Gathers records, and writes them out as chunks.
 *
 * Records of one kind go to one lane, and a chunk holds its lanes one after another. That keeps
 * definitions before their uses, lets zstd fit its tables to each kind, and lets a record stay open
 * while what it refers to is defined in an earlier lane.
 */
#pragma once

#include <zstd.h>

#include "core/build_id.h"
#include "core/stream.h"
#include "formats/recording/layout.h"

enum lane {
	LANE_OPENING,
	LANE_STRINGS, /* and modules and threads */
	LANE_SYMBOLS,
	LANE_FRAMES,
	LANE_CHAINS,
	LANE_EVENTS,
	LANE_COUNT,
};

struct chunk_writer {
	struct output *output;
	bool has_raw_stacks;
	uint32_t recording_id; /* tells this recording's chunks from another's */
	bool restarts;	       /* the open chunk begins a span */

	uint64_t sequence;
	size_t size; /* of the records in the open chunk */
	bool overflowed;
	struct buffer lanes[LANE_COUNT];
	size_t body_starts[LANE_COUNT];
	ZSTD_CCtx *zstd;
};

/* Opens a record, and returns the buffer to which its fields go. */
static inline struct buffer *chunk_writer_begin(struct chunk_writer *chunks, enum lane lane,
						enum record_type type)
{
	struct buffer *to = &chunks->lanes[lane];

	/* The second byte is for the length, which seldom needs more. */
	buffer_uint(to, type, 2);
	chunks->body_starts[lane] = to->size;
	return to;
}

void chunk_writer_end(struct chunk_writer *chunks, enum lane lane);

/* Fields. A text is cut to RECORD_MAX_TEXT bytes, and NULL is an empty one. */
void chunk_writer_text(struct buffer *to, const char *text);
void chunk_writer_bytes(struct buffer *to, const void *bytes, size_t size);
void chunk_writer_build_id(struct buffer *to, const struct build_id *id);
void chunk_writer_reference(struct buffer *to, uint32_t number, uint32_t *highest);

/* Writes the open chunk, if it holds anything. The first comes after the signature. */
MUST_CHECK struct error *chunk_writer_close(struct chunk_writer *chunks);
void chunk_writer_deinit(struct chunk_writer *chunks);
