/*
 * A source cuts a file or a pipe into perf's records, and unpacks those that are compressed.
 *
 * Bytes are mapped or read in blocks that are counted by reference, so a record can wait for its
 * turn where it is. Mapping is several times faster: most of a copied stack is never looked at.
 */
#pragma once

#include <zstd.h>

#include "core/stream.h"
#include "formats/perf_data/layout.h"

/* Of the largest part of a file that is held whole: a feature, or a record in several pieces. */
#define PERF_MAX_PART_SIZE (256 * MIB)

#define PERF_BLOCK_SIZE (256 * KIB)

/* All zeros is an empty one. It must outlive its blocks. */
struct perf_blocks {
	struct perf_block *spare;
	size_t used_bytes;
};

void perf_block_hold(struct perf_block *block);
void perf_block_release(struct perf_block *block);
void perf_blocks_deinit(struct perf_blocks *blocks);

/* The bytes of a block that have arrived and are not yet taken. */
struct perf_window {
	struct perf_block *block;
	size_t start;
	size_t end;
};

/* The caller sets the first fields, and leaves the rest zeros. */
struct perf_source {
	struct perf_blocks *blocks;
	const char *name;
	struct input *pipe; /* or NULL, to read @fd at @position */
	int fd;
	bool may_map;
	uint64_t position; /* of the next record */
	uint64_t end;	   /* UINT64_MAX to read all there is */

	const char *flaw; /* why the records ended early, to follow the file's name; or NULL */
	struct perf_window plain;
	struct perf_window unpacked;
	ZSTD_DStream *zstd;
	ZSTD_inBuffer packed;
	size_t unpacked_size; /* of the latest compressed record, so far */
	bool may_unpack_more;
};

#define PERF_NO_POSITION UINT64_MAX

struct perf_raw_record {
	uint32_t type;
	struct cursor bytes; /* with the header; they may be unaligned */
	struct perf_block *block;
	uint64_t position; /* at which it can be read again, or PERF_NO_POSITION */
};

/*
 * Gives the next record, which is valid until the next call or while its block is held. At the end,
 * the record has no block.
 */
MUST_CHECK struct error *perf_source_next(struct perf_source *source,
					  struct perf_raw_record *record);

/* Adds the @size bytes that trail the last record to @to, or drops them if that is NULL. */
MUST_CHECK struct error *perf_source_take_trailer(struct perf_source *source, uint64_t size,
						  struct buffer *to);

/* Replaces the contents of @to with a part of the file: less of it, if the file ends first. */
MUST_CHECK struct error *perf_source_read_at(const struct perf_source *source,
					     struct perf_file_section part, struct buffer *to);

/* Does not close the descriptor. */
void perf_source_deinit(struct perf_source *source);
