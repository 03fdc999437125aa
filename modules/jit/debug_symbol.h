/* Finds __jit_debug_descriptor in a file. Any thread may do so. */
#pragma once

#include "modules/image.h"

/* A program that has several JIT compilers can have a local descriptor for each. */
#define DEBUG_SYMBOLS_MAX 4

struct debug_symbols {
	uint64_t addresses[DEBUG_SYMBOLS_MAX];
	uint32_t count;
	bool has_unread_table; /* one in .gnu_debugdata */
};

/* Looks in .dynsym and .symtab, and if it @may_inflate, in .gnu_debugdata. */
MUST_CHECK struct error *debug_symbols_find(const struct image *image, bool may_inflate,
					    struct debug_symbols *found);
