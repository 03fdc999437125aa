/*
 * Follows one list of gdb's JIT interface (debug_list.h). Each reading copies the files that have
 * been added since the last one, and tells which have been removed. It parses none of them, so that
 * it can be done often and promptly: debug_index.h makes sense of the news.
 *
 * New entries come first in the list, so finding them costs no more than they are many. A removal
 * takes a walk of the whole list, a *sweep*, to find. The longer the list, the rarer those are.
 */
#pragma once

#include "core/error.h"
#include "core/map.h"
#include "core/vector.h"
#include "modules/jit/debug_list.h"

#define DEBUG_FILE_MAX_BYTES (256 * MIB)

/* A file has been added or removed, at some moment between two times. */
struct debug_change {
	uint64_t id; /* of the file, within its process */
	uint64_t earliest_ns;
	uint64_t latest_ns;
	uint8_t *bytes; /* owned; NULL for a removal */
	size_t size;
	bool is_from_art; /* then @latest_ns is the very time of an addition */
};

/* What has happened in the lists of one process. All zeros is none. */
struct debug_news {
	uint32_t pid;
	VECTOR(struct debug_change) changes;
	size_t size;		/* of the changes and their bytes */
	uint64_t skipped_count; /* of the files that were over a limit */
	uint64_t last_ns;	/* unless 0: the process could not be read after this time */
};

void debug_news_deinit(struct debug_news *news);
void debug_news_free(struct debug_news *news);
DEFINE_OWNED(struct debug_news, debug_news_free)

/* The owner sets the first two, and leaves the rest zeros. */
struct debug_reader {
	struct debug_list list;
	uint64_t last_id; /* ids count up from it */

	struct debug_descriptor descriptor;
	struct map known;  /* by the entry's address */
	uint64_t read_ns;  /* all that was added before this is known; 0 at first */
	uint64_t swept_ns; /* and all that was removed before this */
	uint64_t next_sweep_ns;
	bool needs_sweep;
	uint64_t excess_bytes; /* that were copied faster than the steady rate */
};

/* Adds to @news. A list that cannot be read has none, and leaves @read_ns as it was. */
MUST_CHECK struct error *debug_reader_read(struct debug_reader *reader, struct debug_news *news);
void debug_reader_deinit(struct debug_reader *reader);
