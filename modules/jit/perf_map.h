/* Parses a perf map: a line of "START SIZE NAME" for each piece of code, the numbers in hex. */
#pragma once

#include "core/buffer.h"
#include "core/cursor.h"
#include "core/error.h"
#include "modules/jit/code_list.h"

/* The rest of a longer line is dropped. */
#define PERF_MAP_MAX_LINE (16 * KIB)

/* All zeros is one at the start of its file. */
struct perf_map {
	struct code_list list;
	struct buffer line; /* the last one, which has no end yet */
	struct jit_code unfinished;
	uint64_t bad_line_count;
};

/* Takes the next bytes of the file, which may be cut anywhere. It fails only without memory. */
MUST_CHECK struct error *perf_map_parse(struct perf_map *map, struct cursor bytes);

/*
 * The last entry that holds @address, or NULL; it is valid until more is parsed. A line without an
 * end may be half written, so it counts only where no other does.
 */
const struct jit_code *perf_map_find(const struct perf_map *map, uint64_t address);

void perf_map_deinit(struct perf_map *map);
