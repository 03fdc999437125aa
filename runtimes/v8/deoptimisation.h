/* Reads a copy of optimised code's deoptimisation data, which is an array of words. */
#pragma once

#include "runtimes/v8/heap.h"

#define V8_DATA_TRANSLATIONS 0

/* What follows the inlining positions. An exit is a point where the code may be given up. */
enum {
	V8_DATA_EXITS_OFFSET = 1,
	V8_DATA_EAGER_COUNT,
	V8_DATA_LAZY_COUNT,
	V8_DATA_EXITS
};

enum v8_exit_word {
	V8_EXIT_TRANSLATION = 1,
	V8_EXIT_RETURN,
	V8_EXIT_WORDS
};

/* Of each exit's stub, at the end of the code. */
#define V8_EXIT_SIZE 4

/* The bit by which a weak reference differs from a strong one. */
#define V8_WEAK_BIT 2ULL

/* These give 0 for what the @data does not have. */
static inline uint64_t v8_deoptimisation_item(struct cursor data, uint64_t index)
{
	cursor_seek(&data, index * V8_WORD);
	return cursor_u64(&data);
}

static inline uint32_t v8_deoptimisation_number(struct cursor data, uint64_t index)
{
	return V8_INTEGER(v8_deoptimisation_item(data, index));
}

static inline uint32_t v8_deoptimisation_exit(const struct v8_build *build, struct cursor data,
					      uint64_t exit, enum v8_exit_word word)
{
	return v8_deoptimisation_number(data, build->code.data_inlinings + V8_DATA_EXITS +
						      exit * V8_EXIT_WORDS + word);
}

static inline uint64_t v8_deoptimisation_literal(struct v8_heap *heap, struct cursor data,
						 uint32_t index)
{
	const uint64_t literals = v8_deoptimisation_item(data, heap->build->code.data_literals);

	return v8_heap_member(heap, literals, V8_ARRAY_ITEMS + index * V8_WORD) & ~V8_WEAK_BIT;
}
