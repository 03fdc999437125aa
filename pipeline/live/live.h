/*
 * The pipeline of a recording in progress, on three threads.
 *
 * The first only drains the kernel's rings, so that nothing slow can make them overflow. The second
 * opens mapped files at once, before a short-lived process takes them away. The caller's own runs
 * the other stages and the sink.
 */
#pragma once

#include <stdatomic.h>

#include "core/catalog.h"
#include "pipeline/live/rotation.h"
#include "sampler/sampler.h"

struct live_options {
	int stop_fd;		  /* the recording ends when this becomes readable */
	uint64_t duration_ns;	  /* or after this long, unless it is 0 */
	bool is_duration_fixed;	  /* otherwise it counts from the start of an awaited app */
	uint32_t skip;		  /* so many of each stack's innermost frames are dropped */
	bool no_debug_info;	  /* do not add inlined functions and lines at the end... */
	const atomic_bool *hurry; /* ...or stop doing so once this is true; optional */
	bool names_at_once; /* the sink shows samples as they come: demangle, and add lines first */
	struct notes *notes;
};

/*
 * Gives @sink the sampler's events, with a named stack in every sample, and finishes it. If they go
 * on to a @rotation, which may be NULL, that is asked ten times a second whether its file is to
 * end.
 */
MUST_CHECK struct error *live_run(struct sampler *sampler, const struct live_options *options,
				  struct catalog *catalog, struct stage *sink,
				  struct rotation *rotation);
