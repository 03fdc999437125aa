/* Copies a frame into another catalog, so that it can outlive a catalog that forgets its frames. */
#pragma once

#include "core/catalog.h"

/*
 * Gives @catalog's own such frame, which has the names of @frame if it is new; NULL without memory.
 */
struct frame *frame_copy(struct catalog *catalog, const struct frame *frame);
