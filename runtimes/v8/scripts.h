/* The scripts of a process: their names, and where their lines begin. */
#pragma once

#include "runtimes/v8/ages.h"
#include "runtimes/v8/capture.h"

/* The module of what has no script, or one whose name could not be read. */
#define V8_OWN_MODULE "[javascript]"

/* It is known by its name, its id and its length, since its object moves. */
struct v8_script {
	const struct module *module;
	uint32_t id, source_length;
	int32_t line_offset;
	uint64_t first_round;

	const uint64_t *line_starts; /* NULL if they are still to be read */
	size_t line_count;
	unsigned failures;		     /* to read a source that had been found */
	unsigned tries;			     /* to find it... */
	uint64_t tried_round, tried_address; /* ...in this round and place */
};

struct v8_scripts {
	struct v8_heap *heap;
	struct catalog *catalog;
	struct map by_hash;
	struct buffer name;
	struct v8_ages ages;
};

/* Sets @captured->known, which stays NULL if that is no script. */
MUST_CHECK struct error *v8_scripts_find(struct v8_scripts *scripts,
					 struct v8_captured_script *captured);
void v8_scripts_deinit(struct v8_scripts *scripts);

/* Whether it was there before the present sample, or is a part of Node.js, which stays. */
bool v8_scripts_is_settled(const struct v8_scripts *scripts, const struct v8_script *script);

/* The line, from 1, of a @position in the source; or 0. */
uint32_t v8_script_line(const struct v8_script *script, uint32_t position);
