/* The functions of allocators, by their symbols. */
#pragma once

#include "sampler/probes/call_sites.h"

/* An allocator that is linked beside the C library's has a prefix on its names. */
enum allocator_family {
	ALLOCATOR_PLAIN,
	ALLOCATOR_JEMALLOC,
	ALLOCATOR_JEMALLOC_IN_RUST,
	ALLOCATOR_TCMALLOC,
	ALLOCATOR_MIMALLOC,
	ALLOCATOR_FAMILY_COUNT,
};

struct allocator_function {
	const char *name;		 /* without the prefix */
	struct call_signature signature; /* it has no size if the function only frees */
	bool is_extension;		 /* it is no part of C, POSIX or C++ */
};

/* What @symbol is, and its @family; or NULL. */
const struct allocator_function *allocator_names_find(const char *symbol,
						      enum allocator_family *family);

/*
 * The preloaded library cannot stand in for such as mallocx(), since programs test for that to
 * detect jemalloc. So it misses blocks and frees where one file calls them and another has them.
 */
enum allocator_extensions {
	ALLOCATOR_EXTENSIONS_IMPORTED = 1 << 0,
	ALLOCATOR_EXTENSIONS_EXPORTED = 1 << 1,
	ALLOCATOR_EXTENSIONS_IN_USE = ALLOCATOR_EXTENSIONS_IMPORTED | ALLOCATOR_EXTENSIONS_EXPORTED,
};

/* Gives those of the flags that hold for @image. */
unsigned allocator_names_find_extensions(const struct image *image);
