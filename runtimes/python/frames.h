/* Makes the frames of captured calls. A frame's module is its source file. */
#pragma once

#include "runtimes/python/qualified_names.h"

/* The owner sets the pointers, and frees the map. */
struct python_frames {
	struct catalog *catalog;
	struct python_capture *capture;
	struct python_objects *objects;
	struct qualified_names *qualified_names;
	struct map known_calls; /* frames, by a hash of their symbol, line table and position */
};

/* Gives each code object its module and its symbol. */
MUST_CHECK struct error *python_frames_name_codes(const struct python_frames *maker);

/* Then adds the frames of a run, the innermost first. */
MUST_CHECK struct error *python_frames_add(struct python_frames *maker,
					   const struct python_run *run, frame_list *frames);
