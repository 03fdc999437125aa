/* Picks, from the names that exist, the few that a mistaken one was most likely meant to be. */
#pragma once

#include "core/error.h"

#define NEAR_NAMES_COUNT 4
#define NEAR_NAMES_MAX_LENGTH 127

/* It starts as zeros, but for @wanted. */
struct near_names {
	const char *wanted;
	size_t count;
	struct near_name {
		unsigned distance;
		char text[NEAR_NAMES_MAX_LENGTH + 1];
	} names[NEAR_NAMES_COUNT]; /* the nearest first */
};

void near_names_offer(struct near_names *near, const char *name);

/* Consumes @error, and adds a line with the names; or @otherwise, if there are none. */
MUST_CHECK struct error *near_names_suggest(const struct near_names *near, struct error *error,
					    const char *otherwise);
