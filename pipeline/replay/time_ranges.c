#include "pipeline/replay/time_ranges.h"

#include <errno.h>
#include <math.h>
#include <string.h>

#include "core/number.h"
#include "core/text.h"

/* Lets 3 slices of 33.34% pass for the whole. */
#define SHARE_TOLERANCE 0.001

static bool take_share(const char **text, double *share)
{
	uint64_t billionths;

	if (!number_take_billionths(text, &billionths) || !text_take(text, '%'))
		return false;
	*share = (double)billionths / NS_PER_S / 100;
	return true;
}

static bool take_relative(const char **text, struct time_range *range)
{
	uint64_t slice = 1;
	double share;

	if (!take_share(text, &share))
		return false;
	if (text_take(text, '-')) {
		range->from = share;
		if (!take_share(text, &range->to))
			return false;
	} else {
		if (text_take(text, '/') && (!number_take_decimal(text, &slice) || !slice))
			return false;
		range->from = share * (double)(slice - 1);
		range->to = share * (double)slice;
	}
	return range->from <= range->to && range->to <= 1 + SHARE_TOLERANCE &&
	       (!**text || text_take(text, ','));
}

static bool take_absolute(const char **text, struct time_range *range)
{
	bool has_start = number_take_billionths(text, &range->first_ns);

	if (text_take(text, ','))
		number_take_billionths(text, &range->last_ns);
	else if (!has_start)
		return false;
	if (!range->last_ns)
		range->last_ns = UINT64_MAX;
	return range->first_ns <= range->last_ns && (!**text || **text == ' ');
}

struct error *time_ranges_parse(struct time_ranges *times, const char *text)
{
	const char *rest = text + strspn(text, " ");

	times->ranges.count = 0;
	times->is_relative = strchr(text, '%');
	do {
		struct time_range range = { 0 };

		if (!(times->is_relative ? take_relative : take_absolute)(&rest, &range))
			return error_new(EINVAL,
					 "--time takes START,STOP in seconds, a slice such as "
					 "10%%/2, or a span such as 0%%-10%%, not '%s'",
					 text);
		TRY_ALLOC(vector_push(&times->ranges, range));
		rest += strspn(rest, " ");
	} while (*rest);
	return NULL;
}

static uint64_t time_at(double share, uint64_t first_ns, uint64_t last_ns)
{
	return share >= 1 ? last_ns
			  : first_ns + (uint64_t)round(share * (double)(last_ns - first_ns));
}

void time_ranges_resolve(struct time_ranges *times, uint64_t first_ns, uint64_t last_ns)
{
	vector_for_each(range, &times->ranges) {
		range->first_ns = time_at(range->from, first_ns, last_ns);
		range->last_ns = time_at(range->to, first_ns, last_ns);
		/* Slices that meet share no sample. */
		range->last_ns -= range->last_ns > range->first_ns && range->last_ns != last_ns;
	}
	times->is_relative = false;
}

bool time_ranges_hold(const struct time_ranges *times, uint64_t time_ns)
{
	vector_for_each(range, &times->ranges) {
		if (time_ns >= range->first_ns && time_ns <= range->last_ns)
			return true;
	}
	return !times->ranges.count;
}

void time_ranges_deinit(struct time_ranges *times)
{
	vector_deinit(&times->ranges);
}
