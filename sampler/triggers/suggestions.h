/* "Did you mean ...?": picks the few existing names that are most like a mistaken one. */
#pragma once

#include "core/error.h"

#define SUGGESTIONS_COUNT 4
#define SUGGESTIONS_MAX_LENGTH 127

/* It starts as zeros, but for @wanted. */
struct suggestions {
	const char *wanted;
	size_t count;
	struct suggestion {
		unsigned distance;
		char text[SUGGESTIONS_MAX_LENGTH + 1];
	} names[SUGGESTIONS_COUNT]; /* the nearest first */
};

void suggestions_offer(struct suggestions *similar, const char *name);

/* Consumes @error, and adds a line with the names; or @otherwise, if there are none. */
MUST_CHECK struct error *suggestions_explain(const struct suggestions *similar, struct error *error,
					     const char *otherwise);
