/* Recognises ART by the list of dex files that it exports, which it has from Android 9. */
#pragma once

#include "runtimes/art/dex_pool.h"
#include "runtimes/runtime.h"

/* It claims all of the file's code. */
struct art_build {
	struct runtime_build common;
	uint64_t descriptor_distance; /* from that code to __dex_debug_descriptor */
	struct dex_pool *pool;	      /* for all its processes; only the main thread uses it */
};

MUST_CHECK struct error *art_build_recognise(const struct image *image, Elf *elf,
					     struct runtime_build **found);
void art_build_free(struct runtime_build *build);
