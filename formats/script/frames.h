/* The frames of script text. Each is formatted once, so printing a stack only copies bytes. */
#pragma once

#include "formats/script.h"

/* A frame's lines in @texts, and the name from which they were made. */
struct script_frame {
	size_t start, size;
	const char *label;
	const struct symbol *symbol;
	const struct source_line *lines;
	uint32_t fields;
};

/* All zeros but for @options is an empty one. */
struct script_frames {
	const struct script_options *options;
	struct buffer texts;
	VECTOR(struct script_frame) known; /* by id */
};

/* A line for each frame of @stack, and for each function that is inlined there. */
MUST_CHECK struct error *script_frames_print(struct script_frames *frames, struct output *output,
					     const struct stack *stack, uint32_t fields);

/* The end of the line of a sample that is shown without its chain. */
void script_frames_print_leaf(const struct script_frames *frames, struct buffer *to,
			      const struct sample *sample, uint32_t fields);

void script_frames_deinit(struct script_frames *frames);
