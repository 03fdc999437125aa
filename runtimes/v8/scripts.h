/* The scripts of a process: their names, and where their lines begin. */
#pragma once

#include "runtimes/v8/capture.h"

/* It is known by its id, its length and its name, since its object moves. */
struct v8_script {
	uint32_t id, source_length;
	int32_t line_offset;
	struct v8_text name; /* as it was captured */
	uint64_t first_round;
	const struct module *module; /* NULL if its name is still to be read */
	bool is_file;		     /* or one of the modules of Node.js itself */

	const uint64_t *line_starts; /* NULL if they are still to be read */
	size_t line_count;
	unsigned attempts;
	uint64_t attempt_round;
};

struct v8_scripts {
	struct v8_heap *heap;
	struct catalog *catalog;
	struct map by_hash;
};

/* Sets @captured->known, which stays NULL if that is no script. */
MUST_CHECK struct error *v8_scripts_find(struct v8_scripts *scripts,
					 struct v8_captured_script *captured);

/* The line, from 1, of a @position in the source; or 0. */
uint32_t v8_script_line(const struct v8_script *script, uint32_t position);
