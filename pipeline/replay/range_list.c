#include "pipeline/replay/range_list.h"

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

static uint64_t time_at(double share, struct closed_range span)
{
	return share >= 1 ? span.last
			  : span.first + (uint64_t)round(share * (double)(span.last - span.first));
}

static bool take_relative(const char **text, struct closed_range span, struct closed_range *range)
{
	uint64_t slice = 1;
	double share, from, to;

	if (!take_share(text, &share))
		return false;
	if (text_take(text, '-')) {
		from = share;
		if (!take_share(text, &to))
			return false;
	} else {
		if (text_take(text, '/') && (!number_take_decimal(text, &slice) || !slice))
			return false;
		from = share * (double)(slice - 1);
		to = share * (double)slice;
	}
	*range = (struct closed_range){ time_at(from, span), time_at(to, span) };
	/* Slices that meet share no sample. */
	range->last -= range->last > range->first && range->last != span.last;
	return from <= to && to <= 1 + SHARE_TOLERANCE && (!**text || text_take(text, ','));
}

static bool take_absolute(const char **text, struct closed_range *range)
{
	bool has_start = number_take_billionths(text, &range->first);

	if (text_take(text, ','))
		number_take_billionths(text, &range->last);
	else if (!has_start)
		return false;
	if (!range->last)
		range->last = UINT64_MAX;
	return range->first <= range->last && (!**text || **text == ' ');
}

struct error *range_list_parse_times(range_list *list, const char *text, struct closed_range span)
{
	for (const char *rest = text; rest; rest = *rest ? rest : NULL) {
		struct closed_range range = { 0 };

		rest += strspn(rest, " ");
		if (strchr(text, '%') ? !take_relative(&rest, span, &range)
				      : !take_absolute(&rest, &range))
			return error_new(EINVAL,
					 "--time takes START,STOP in seconds, a slice such as "
					 "10%%/2, or a span such as 0%%-10%%, not '%s'",
					 text);
		TRY_ALLOC(vector_push(list, range));
		rest += strspn(rest, " ");
	}
	return NULL;
}

struct error *range_list_parse_ids(range_list *list, const char *option, const char *text)
{
	for (const char *rest = text; rest; rest = *rest ? rest + 1 : NULL) {
		struct closed_range range;

		if (!number_take_range(&rest, &range.first, &range.last) || (*rest && *rest != ','))
			return error_new(EINVAL, "%s takes numbers such as 1,4-6, not '%s'", option,
					 text);
		TRY_ALLOC(vector_push(list, range));
	}
	return NULL;
}

bool range_list_holds(const range_list *list, uint64_t number)
{
	vector_for_each(range, list) {
		if (number >= range->first && number <= range->last)
			return true;
	}
	return !list->count;
}
