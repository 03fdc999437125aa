/* Tells where in the source an address of an image is, and which inlined functions it is in. */
#pragma once

#include "modules/image.h"
#include "symbols/place.h"

/* Whether @image has debug information available. This reads none of it. */
MUST_CHECK struct error *places_exist(struct image *image, bool *exist);

/* Gives no place for an address that nothing describes. */
MUST_CHECK struct error *places_find(struct image *image, uint64_t address, struct places *places);
