/* Turns frames into the functions that views show, and numbers those from 0. */
#pragma once

#include "core/catalog.h"
#include "report/keys.h"

/* The word of the marker that stands for an empty stack. */
#define FUNCTIONS_NO_FRAMES "no frames"

struct function {
	const char *name;	     /* interned and unescaped; "module+0xoffset" if it has none */
	const struct module *module; /* NULL for a marker, which stands where frames are missing */
	const struct symbol *symbol; /* equal for all lines of a function; NULL for a marker */
	const char *file;	     /* only if lines are told apart, and known */
	uint32_t line;
	uint32_t start_line;
	enum frame_kind kind;
	bool inlined;
	uint8_t language;
};

/* What tells one function from another. */
enum function_identity {
	FUNCTIONS_BY_SYMBOL,
	FUNCTIONS_BY_LINE,	    /* each source line of a symbol counts as a function */
	FUNCTIONS_BY_LANGUAGE_LINE, /* the same for a language's functions, and others by symbol */
	/* These merge functions of one name, kernel ones apart. The first sets the other fields. */
	FUNCTIONS_BY_NAME,
	/* A name is as in script text, "4011a3 main+0x1f", or if interpreted "main (app.py:7)". */
	FUNCTIONS_BY_ADDRESS,
	FUNCTIONS_BY_STABLE_NAME, /* a name lacks what differs from build to build */
};

struct function_run {
	uint32_t start;
	uint32_t count;
};

/* Set the first three fields, and leave the rest as zeros. */
struct functions {
	struct catalog *catalog;
	enum function_identity identity;
	bool no_inline;

	VECTOR(struct function) all; /* by number */

	struct keys keys;
	VECTOR(struct function_run) frame_runs; /* by a frame's id: its part of @numbers */
	VECTOR(uint32_t) numbers;
};

/*
 * Returns the numbers of the @count functions that are active in @frame, the outermost first, or
 * NULL without memory. They are valid until the next call.
 */
const uint32_t *functions_of_frame(struct functions *functions, const struct frame *frame,
				   uint32_t *count);

/* For a frame that has a new name. */
void functions_forget_frame(struct functions *functions, const struct frame *frame);

/* Gives the number of the marker called "[@word]". Returns false without memory. */
MUST_CHECK bool functions_marker(struct functions *functions, const char *word, uint32_t *number);

void functions_deinit(struct functions *functions);
