/* The functions of a process, each one object whichever closure, address and tier it is met by. */
#pragma once

#include "runtimes/v8/scripts.h"

struct v8_function {
	struct v8_script *script; /* NULL for a built-in */
	uint32_t start, end;	  /* in the source */
	const char *name;	  /* empty if it is anonymous */

	/* For frames.h. They are made again until the script has all of its lines. */
	struct symbol *symbol;
	uint32_t first_line;
	bool is_complete;
};

struct v8_functions {
	struct v8_scripts scripts;
	struct map by_hash;
	struct v8_walk *walk; /* for v8_functions_read() */
	struct v8_capture capture;
};

/* The function that @captured, which may be NULL, describes in @capture. Both may give NULL. */
MUST_CHECK struct error *v8_functions_find(struct v8_functions *functions,
					   struct v8_capture *capture,
					   struct v8_captured_function *captured,
					   struct v8_function **found);

/* The function whose SharedFunctionInfo is at @shared now. */
MUST_CHECK struct error *v8_functions_read(struct v8_functions *functions, uint64_t shared,
					   struct v8_function **found);

void v8_functions_deinit(struct v8_functions *functions);
