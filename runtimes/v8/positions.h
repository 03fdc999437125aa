/* Decodes the tables that lead from an offset in some code to a position in the source. */
#pragma once

#include "runtimes/v8/heap.h"

#define V8_NO_POSITION UINT32_MAX

/* A place in the source of one of the functions that make up some code. */
struct v8_position {
	uint32_t source;
	uint32_t inlining; /* one more than an index of the inlined calls; 0 in the outermost */
};

/* It holds up to the next one's offset. */
struct v8_row {
	uint64_t offset;
	struct v8_position position;
};

typedef VECTOR(struct v8_row) v8_row_list;

/* From the bits of V8's SourcePosition. */
struct v8_position v8_position_of(uint64_t bits);

/* The position at @offset, or @otherwise if no row comes before it. */
struct v8_position v8_position_at(const struct v8_row *rows, size_t count, uint64_t offset,
				  struct v8_position otherwise);

/* Decodes the source position table of bytecode, or of optimised code. */
MUST_CHECK struct error *v8_positions_decode(struct cursor table, v8_row_list *rows);

/*
 * Baseline code has only the size of what each bytecode has become. This makes its @rows from
 * those @sizes, and from the @bytecode and its own rows.
 */
MUST_CHECK struct error *v8_positions_of_baseline(const struct v8_build *build, struct cursor sizes,
						  struct cursor bytecode,
						  const v8_row_list *bytecode_rows,
						  v8_row_list *rows);
