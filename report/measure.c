#include "report/measure.h"

#include <errno.h>
#include <math.h>

#include "core/number.h"
#include "core/text.h"

#define WEIGHTED_PREFIX "wdiff:"
#define COLUMN_WIDTH 14

static bool parse_factors(const char *text, struct measure *measure)
{
	uint64_t old, new;

	if (!number_take_decimal(&text, &old) || *text++ != ',' ||
	    !number_take_decimal(&text, &new) || *text || !old || !new)
		return false;
	*measure = (struct measure){ MEASURE_WEIGHTED, (double)old, (double)new };
	return true;
}

struct error *measure_parse(const char *text, struct measure *measure)
{
	if (strcmp(text, "delta") == 0)
		measure->kind = MEASURE_DELTA;
	else if (strcmp(text, "delta-abs") == 0)
		measure->kind = MEASURE_DELTA_ABS;
	else if (strcmp(text, "ratio") == 0)
		measure->kind = MEASURE_RATIO;
	else if (!text_starts_with(text, WEIGHTED_PREFIX) ||
		 !parse_factors(text + strlen(WEIGHTED_PREFIX), measure))
		return error_new(EINVAL,
				 "-c takes delta, delta-abs, ratio or wdiff:N,N, not '%s'\n"
				 "In diff, threads are chosen with --comms or -C.",
				 text);
	return NULL;
}

/* A ratio to a cost of 0 is NAN. */
static double value_of(const struct measure *measure, struct cost_pair costs, struct cost_pair all)
{
	double old = (double)costs.before.weight, new = (double)costs.after.weight;

	switch (measure->kind) {
	case MEASURE_DELTA:
	case MEASURE_DELTA_ABS:
		return cost_percent(costs.after, all.after) -
		       cost_percent(costs.before, all.before);
	case MEASURE_RATIO:
		return costs.before.weight ? new / old : NAN;
	case MEASURE_WEIGHTED:
		return measure->new_factor * new - measure->old_factor *old;
	default:
		return new - old;
	}
}

double measure_rank(const struct measure *measure, struct cost_pair costs, struct cost_pair all)
{
	double value = value_of(measure, costs, all);

	if (measure->kind == MEASURE_CHANGE || measure->kind == MEASURE_DELTA_ABS)
		return fabs(value);
	return isnan(value) ? -INFINITY : value;
}

void measure_add_title(const struct measure *measure, struct buffer *text)
{
	static const char *const titles[] = {
		[MEASURE_DELTA] = "Delta",
		[MEASURE_DELTA_ABS] = "Delta Abs",
		[MEASURE_RATIO] = "Ratio",
		[MEASURE_WEIGHTED] = "Weighted diff",
	};

	if (measure->kind != MEASURE_CHANGE)
		buffer_printf(text, "%*s ", COLUMN_WIDTH, titles[measure->kind]);
}

void measure_add_value(const struct measure *measure, struct cost_pair costs, struct cost_pair all,
		       struct buffer *text)
{
	double value = value_of(measure, costs, all);

	if (isnan(value))
		buffer_printf(text, "%*s ", COLUMN_WIDTH, "N/A");
	else if (measure->kind == MEASURE_RATIO)
		buffer_printf(text, "%*.6f ", COLUMN_WIDTH, value);
	else if (measure->kind == MEASURE_WEIGHTED)
		buffer_printf(text, "%*.0f ", COLUMN_WIDTH, value);
	else if (measure->kind != MEASURE_CHANGE)
		buffer_printf(text, "%+*.2f%% ", COLUMN_WIDTH - 1, value);
}
