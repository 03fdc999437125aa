/* Makes the frames that stand for JavaScript functions. */
#pragma once

#include "runtimes/v8/code.h"

#define V8_RECENT_FRAMES 4096

struct v8_frames {
	struct catalog *catalog;
	struct v8_recent_frame {
		const struct v8_function *function;
		uint32_t position;
		struct frame *frame;
	} recent[V8_RECENT_FRAMES];
};

/* Adds @function at a @position of its source. If it is NULL, the frame says that it is unknown. */
MUST_CHECK struct error *v8_frames_add(struct v8_frames *maker, struct v8_function *function,
				       uint32_t position, frame_list *frames);

/* Adds the functions that @code runs at @position, from the innermost that was inlined. */
MUST_CHECK struct error *v8_frames_add_code(struct v8_frames *maker, const struct v8_code *code,
					    struct v8_position position, frame_list *frames);

/* Adds a frame for code that is no function, such as a regular expression. */
MUST_CHECK struct error *v8_frames_add_label(struct v8_frames *maker, const char *label,
					     frame_list *frames);
