/* What a comparison computes of a function's two costs: the argument of `perf diff -c`. */
#pragma once

#include "core/buffer.h"
#include "report/profile.h"

enum measure_kind {
	MEASURE_CHANGE,	   /* the change in cost, which the table always has */
	MEASURE_DELTA,	   /* the change in share */
	MEASURE_DELTA_ABS, /* the same, but a fall ranks as high as a rise */
	MEASURE_RATIO,
	MEASURE_WEIGHTED,
};

/* All zeros is MEASURE_CHANGE. */
struct measure {
	enum measure_kind kind;
	double old_factor, new_factor; /* of MEASURE_WEIGHTED */
};

/* A cost in the old recording, and in the new. */
struct cost_pair {
	struct cost before, after;
};

/* Parses "delta", "delta-abs", "ratio" or "wdiff:OLD,NEW". */
MUST_CHECK struct error *measure_parse(const char *text, struct measure *measure);

/* Rows are in falling order of this. @all has the costs of the whole recordings. */
double measure_rank(const struct measure *measure, struct cost_pair costs, struct cost_pair all);

/* These add the measure's own column, if it has one, and a blank after it. */
void measure_add_title(const struct measure *measure, struct buffer *text);
void measure_add_value(const struct measure *measure, struct cost_pair costs, struct cost_pair all,
		       struct buffer *text);
