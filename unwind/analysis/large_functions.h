/*
 * Rules for functions that are too large for a search from one address to reach an exit or the
 * entry. Such a function is walked once, from its entry, and the rules of all its instructions are
 * kept. So the cost is that of its size, however many of its addresses are sampled.
 *
 * A function is taken to run from one entry that makes a frame to the next.
 */
#pragma once

#include "unwind/analysis/code_reader.h"

#define LARGE_FUNCTION_MIN_SIZE (4 * KIB)
#define LARGE_FUNCTION_REACH (2 * MIB) /* from an address to each end */

/* Gives the rule for @at, if its function has been walked. */
bool large_functions_find(const struct location *at, struct rule *rule);

/* The same, but first walks the function, if it is a large one of an image. */
bool large_functions_derive(struct code_reader *reader, const struct location *at,
			    struct rule *rule);
