/*
 * What a frame runs: the bytecode of a function, or the machine code that was made from it.
 */
#pragma once

#include "runtimes/v8/functions.h"
#include "runtimes/v8/positions.h"

#define V8_FINGERPRINT_SIZE 256

enum v8_code_kind {
	V8_CODE_OTHER, /* such as a regular expression, or a copy of the interpreter's entry */
	V8_CODE_BYTECODE,
	V8_CODE_BASELINE,
	V8_CODE_OPTIMISED, /* by Maglev or TurboFan */
};

struct v8_inlining {
	struct v8_function *function; /* NULL if it could not be read */
	struct v8_position call;
};

struct v8_code {
	uint64_t header;     /* the address of the object that holds the instructions */
	uint64_t start, end; /* of those */
	enum v8_code_kind kind;
	uint64_t fingerprint; /* of the object's first bytes */

	/* Only optimised code says whose it is. The other kinds have none until they are bound. */
	struct v8_function *function;
	uint64_t shared, bytecode; /* where the function and its bytecode then were */

	const struct v8_row *rows;
	const struct v8_inlining *inlinings;
	uint32_t row_count, inlining_count;

	/* A call returns to one of these stubs, at the end, if its code has become invalid. */
	uint32_t exits_offset, exit_count;
	uint32_t *exit_returns; /* where each would have returned, or 0 */

	/* For code_cache.h. */
	uint64_t bound_round, checked_round, verified_round;
	bool was_seen_running; /* in a sample that has its function */
};

/* It has the memory that reading needs. */
struct v8_code_reader {
	struct v8_heap *heap;
	struct v8_functions *functions;
	struct buffer copies[2];
	v8_row_list rows, bytecode_rows;
};

MUST_CHECK struct error *v8_code_read_rows(struct v8_code_reader *reader, uint64_t bytecode,
					   v8_row_list *rows);

/* Gives @data if it is bytecode; or the bytecode that it wraps; or 0. */
uint64_t v8_code_unwrap_bytecode(struct v8_heap *heap, uint64_t data);

/* The bytecode that the function at @shared has now, or 0. */
uint64_t v8_code_find_bytecode(struct v8_heap *heap, uint64_t shared);

/* Gives 0 if the memory cannot be read. */
uint64_t v8_code_read_fingerprint(struct v8_heap *heap, const struct v8_code *code);

/* Where @code, which has its function, is at @address. That is after a call if @is_return. */
struct v8_position v8_code_position(const struct v8_code *code, uint64_t address, bool is_return);
