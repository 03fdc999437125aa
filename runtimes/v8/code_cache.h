/*
 * Keeps the code that has been read, by its address, and decides whether it is what a frame ran.
 *
 * The collector moves and frees code, and puts other code in its place. If the walker has captured
 * the frame's function, the code must be that function's. Even so it may be another compilation, or
 * have shifted. So it must have been there both before and after the sample, or have the mark that
 * the walker has captured. Without a walker, the frame's closure may lead to it in place of a mark.
 */
#pragma once

#include "runtimes/v8/code_reader.h"

/* What a sample has of one frame. A word that it lacks is 0. */
struct v8_clues {
	uint64_t address; /* of an instruction, or of a bytecode array */
	bool is_bytecode;
	uint64_t closure, context, bytecode;
	struct v8_function *function; /* the one that was captured, or NULL... */
	uint64_t shared;	      /* ...and where it was */
	bool is_certain;	      /* whether that is surely the frame's own */
	uint16_t mark;		      /* that the code had... */
	uint64_t marked_address;      /* ...around here */
};

struct v8_code_cache {
	struct v8_code_reader reader;
	VECTOR(struct v8_cached_code {
		uint64_t header;
		struct v8_code *code;
	}) sorted;
	struct map barren; /* the pages in which no code was found in this round */
};

/*
 * *@found is NULL unless it is the frame's code, and has its function; or is of the kind
 * V8_CODE_OTHER.
 */
MUST_CHECK struct error *v8_code_cache_find(struct v8_code_cache *cache,
					    const struct v8_clues *clues,
					    const struct v8_code **found);
void v8_code_cache_begin_round(struct v8_code_cache *cache);
void v8_code_cache_deinit(struct v8_code_cache *cache);
