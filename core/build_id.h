/* What tells one build of a module from another. */
#pragma once

#include <string.h>

#include "core/base.h"

/* Linkers write 8 to 20 bytes unless told otherwise. A longer id is cut to this. */
#define BUILD_ID_MAX 32
#define BUILD_ID_TEXT_SIZE (2 * BUILD_ID_MAX + 1)

struct build_id {
	uint8_t size; /* 0 if it is not known */
	bool is_hash; /* the file has no build id, and this is a hash of its contents */
	uint8_t bytes[BUILD_ID_MAX];
};

static inline bool build_id_equal(const struct build_id *a, const struct build_id *b)
{
	return a->size == b->size && a->is_hash == b->is_hash &&
	       !memcmp(a->bytes, b->bytes, a->size);
}

struct build_id build_id_from(const void *bytes, size_t size);

/* Writes lower-case hexadecimal, and returns @text. */
const char *build_id_text(const struct build_id *id, char text[BUILD_ID_TEXT_SIZE]);
