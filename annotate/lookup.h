/* Finds the sampled functions that a user means by a name. */
#pragma once

#include "report/rows.h"

struct lookup {
	VECTOR(const struct function *) found; /* the costliest first */
	struct calltree tree;
	struct rows rows;
};

/* Fills in @lookup, which starts as zeros. If none is found, the error lists near names. */
MUST_CHECK struct error *lookup_functions(struct lookup *lookup, const struct profile *profile,
					  const char *name, bool no_inline);
void lookup_deinit(struct lookup *lookup);
