/*
 * Reads from the live process what a sample does not bring.
 *
 * BPF cannot read a page that is not resident, and a forked worker starts with none of opcache's
 * shared memory. What is there stays until opcache is reset, and to read it brings its page in. A
 * string in a request's own memory is only accepted if the sample has its hash.
 */
#pragma once

#include "core/arena.h"
#include "runtimes/memory.h"
#include "runtimes/php/capture.h"

/* The owner sets the first two, and resets @copies for each sample. */
struct php_objects {
	const struct php_layout *layout;
	struct runtime_memory *memory;
	struct arena copies;
};

/* Gives the calls and the texts of @capture what they lack, as far as that is safe. */
MUST_CHECK struct error *php_objects_complete(struct php_objects *objects,
					      struct php_capture *capture);
