/* The source lines of one address: one for its function, and one for each inlined call. */
#pragma once

#include "core/base.h"

#define PLACES_MAX_COUNT 128

/* Its strings live as long as the image. */
struct source_place {
	const char *inlined; /* NULL at the last level, which is the function that holds the code */
	const char *folder;  /* that @file counts from, or NULL */
	const char *file;    /* or NULL */
	uint32_t line;
	uint32_t start_line; /* of this level's function, or 0 */
};

struct places {
	uint32_t count;
	struct source_place items[PLACES_MAX_COUNT]; /* the innermost first */
};
