/*
 * Finds V8's built-ins in its file: the interpreter, and the other code that V8's own compilers
 * made when it was built. Only there can a frame of that file be a JavaScript function's.
 */
#pragma once

#include "modules/image.h"

/* *@size is 0 if they are not found. Less than a page at their start may be left out. */
MUST_CHECK struct error *v8_built_ins_find(const struct image *image, uint64_t *address,
					   uint64_t *size);
