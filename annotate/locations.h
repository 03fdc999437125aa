/* The cost of each source line and each instruction of one function. */
#pragma once

#include "report/functions.h"
#include "report/profile.h"

struct location {
	uint64_t offset;  /* within an instruction; first, for vector_compare_keys() */
	const char *file; /* NULL if not known */
	uint32_t line;
	uint32_t start_line; /* of the function; 0 if not known */
	struct cost self;    /* of the stacks that end here, and not in an inlined callee */
	struct cost total;   /* of those that hold it, each once however often it recurs */
	size_t last_stack;   /* that was counted: its index plus one */
};

typedef VECTOR(struct location) location_list;

struct locations {
	struct location all;
	location_list lines; /* in order of file and line; unknown places come last, as one */
	location_list instructions; /* in order of offset; interpreted code has none */
};

/* Fills in @locations, which starts as zeros, for the function that has @symbol in a call tree. */
MUST_CHECK struct error *locations_count(struct locations *locations, const struct profile *profile,
					 const struct profile_event *event,
					 const struct symbol *symbol, bool no_inline);
void locations_deinit(struct locations *locations);
