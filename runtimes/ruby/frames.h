/*
 * Makes the frames of captured calls. A frame's module is its source file. A method that is written
 * in C has none, and as in Ruby's backtraces its place in the source is that of its caller.
 */
#pragma once

#include "runtimes/ruby/capture.h"
#include "runtimes/runtime.h"

/* The owner sets all of it. */
struct ruby_frames {
	struct catalog *catalog;
	struct ruby_capture *capture;
	const struct image *image; /* or NULL */
	uint64_t bias;		   /* from its addresses to the process's */
};

/* Adds the frames of the calls from @first up to @end, the innermost first. */
MUST_CHECK struct error *ruby_frames_add(const struct ruby_frames *maker, size_t first, size_t end,
					 frame_list *frames);
