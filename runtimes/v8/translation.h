/*
 * Decodes a translation of V8 13.6: the recipe by which optimised code gives way to the interpreter
 * at one point. It lists the calls that are under way there, with all of their values.
 */
#pragma once

#include "core/cursor.h"

#define V8_MAX_TRANSLATED_CALLS 32

struct v8_translated_call {
	int32_t bytecode_offset;
	uint32_t function; /* an index of the code's literals */
};

/*
 * Gives the calls of the translation at @offset, from the outermost, and their number; or 0. Each
 * operation that it reads takes one from the @budget.
 */
size_t v8_translation_read(struct cursor translations, uint64_t offset, size_t *budget,
			   struct v8_translated_call calls[V8_MAX_TRANSLATED_CALLS]);
