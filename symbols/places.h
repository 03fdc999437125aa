/* Tells where in the source an address of an image is, and which inlined functions it is in. */
#pragma once

#include "modules/image.h"

#define PLACES_MAX_COUNT 128

/* Its strings live as long as the image. */
struct place {
	const char *inlined; /* NULL at the last level, which is the function that holds the code */
	const char *folder;  /* that @file counts from, or NULL */
	const char *file;    /* or NULL */
	uint32_t line;
	uint32_t start_line; /* of this level's function, or 0 */
};

struct places {
	uint32_t count;
	struct place items[PLACES_MAX_COUNT]; /* the innermost first */
};

/* Whether @image has debug information at hand. This reads none of it. */
MUST_CHECK struct error *places_exist(struct image *image, bool *exist);

/* Gives no place for an address that nothing describes. */
MUST_CHECK struct error *places_find(struct image *image, uint64_t address, struct places *places);
