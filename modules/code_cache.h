/*
 * Keeps the blocks of an image that were read last. Unwinding reads a few bytes of code at a time,
 * mostly near some that it has read before, and each read of the file takes two system calls.
 */
#pragma once

#include "modules/image.h"

/* As image_read(), but only for the thread that owns the image's parts. */
size_t code_cache_read(struct image *image, uint64_t address, void *to, size_t size);
