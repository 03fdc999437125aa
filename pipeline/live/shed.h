/* Lightens batches when the stages fall behind: stack bytes go first, then samples, and no more. */
#pragma once

#include "core/batch.h"

/* Enough for the whole of most stacks, and the hot end of the others. */
#define SHED_STACK_BYTES (4 * KIB)

enum shed_level {
	SHED_STACKS,
	SHED_SAMPLES, /* but of a wait, only its stacks */
};

/* Fills the empty @light with what stays of @batch, and then with events that count the rest. */
MUST_CHECK struct error *shed(const struct batch *batch, enum shed_level level, uint64_t time_ns,
			      struct batch *light);
