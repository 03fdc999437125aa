/* Parses a perf map: a line of "START SIZE NAME" for each piece of code, the numbers in hex. */
#pragma once

#include "core/buffer.h"
#include "core/cursor.h"
#include "core/error.h"
#include "modules/jit/code_list.h"

/* The rest of a longer line is dropped. */
#define PERF_MAP_MAX_LINE (16 * KIB)

/* When some bytes were written, as far as is known. All zeros is at any time before now. */
struct perf_map_write {
	uint64_t earliest_ns;
	uint64_t latest_ns; /* the last line was written just then... */
	uint64_t end;	    /* ...which ends at this offset */
};

/* All zeros is one at the start of its file. */
struct perf_map {
	struct code_list list;
	struct perf_map_write write; /* the owner sets this for the bytes that it has parsed */
	uint64_t offset;
	struct buffer line;		  /* the last one, which has no end yet... */
	struct perf_map_write line_write; /* ...and that of its first byte */
	struct jit_code unfinished;
	uint64_t bad_line_count;
};

/* Takes the next bytes of the file, which may be cut anywhere. It fails only without memory. */
MUST_CHECK struct error *perf_map_parse(struct perf_map *map, struct cursor bytes);

/*
 * The entry that held @address at that time, or else the first to come. It is NULL if there is
 * none, or it is not known which of two that was. It is valid until more is parsed. A line without
 * an end may be half written, so it counts only where no other does.
 */
const struct jit_code *perf_map_find(const struct perf_map *map, uint64_t address,
				     uint64_t time_ns);

void perf_map_deinit(struct perf_map *map);
