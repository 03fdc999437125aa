/*
 * Names the dex pcs of a running process. A dex file is read from the file that is mapped there,
 * which brings no page into the process, and still works after its end. One that has no file is
 * copied.
 */
#pragma once

#include "runtimes/art/dex_frame.h"
#include "runtimes/art/dex_list.h"
#include "runtimes/art/dex_pool.h"
#include "runtimes/runtime.h"

/* Of all the copies for one process. */
#define LIVE_METHODS_MAX_COPIED_BYTES (512 * MIB)

struct live_methods {
	struct dex_pool *pool;
	const struct runtime_sample *sample; /* the current one */
	struct dex_list list;
	uint64_t copied_bytes;

	/* What has been found since the list last changed. */
	VECTOR(struct known_method {
		struct frame *frame; /* or NULL */
		uint64_t from_ns;
		uint64_t until_ns;
	}) known;
	struct map places; /* by dex pc and by whether it is exact: an index of those, plus one */
	dex_matches matches;
};

/* @descriptor is the address of __dex_debug_descriptor. @methods must not move afterwards. */
void live_methods_init(struct live_methods *methods, struct dex_pool *pool,
		       const struct runtime_sample *sample, uint64_t descriptor, enum arch arch);
void live_methods_deinit(struct live_methods *methods);

/* Gives NULL if no method is known to have been there. For @is_exact, see dex_frame.h. */
MUST_CHECK struct error *live_methods_find(struct live_methods *methods, uint64_t dex_pc,
					   bool is_exact, struct frame **frame);

/* The low 32 bits of the dex pc for which that has made @frame. */
static inline uint32_t live_methods_dex_pc_of(const struct frame *frame)
{
	return (uint32_t)frame->offset + frame->variant;
}
