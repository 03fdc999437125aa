#include "report/histogram.h"

#include <math.h>

#define BAR_WIDTH 30
#define TIME_WIDTH 9

/* Ranges begin at 1, 2 and 5 times a power of ten, so that they suit --min-block. */
#define RANGES_PER_DECADE 3
#define RANGE_COUNT (19 * RANGES_PER_DECADE)

struct tally {
	double count;
	uint64_t weight;
};

struct histogram {
	struct tally ranges[RANGE_COUNT], all;
	size_t first, last; /* of the ranges that have any time */
	double most;	    /* in one range */
	bool is_estimate;
};

static uint64_t range_start(size_t range)
{
	static const uint8_t leading_digits[RANGES_PER_DECADE] = { 1, 2, 5 };
	uint64_t ns = leading_digits[range % RANGES_PER_DECADE];

	for (; range >= RANGES_PER_DECADE; range -= RANGES_PER_DECADE)
		ns *= 10;
	return ns;
}

/* @lengths are sorted. */
static void fill(struct histogram *histogram, const histogram_lengths *lengths)
{
	size_t range = 0;

	vector_for_each(each, lengths) {
		struct tally *tally;

		while (range + 1 < RANGE_COUNT && each->length.ns >= range_start(range + 1))
			range++;
		if (each == lengths->items)
			histogram->first = range;
		tally = &histogram->ranges[range];
		tally->count += each->length.count;
		tally->weight += each->weight;
		histogram->all.count += each->length.count;
		histogram->all.weight += each->weight;
		histogram->most = MAX(histogram->most, tally->count);
		histogram->is_estimate |= each->length.count > 1;
	}
	histogram->last = range;
}

/* With three digits, such as "1.25 ms" or "200 us", and aligned on the right within @width. */
static void add_time(struct buffer *text, uint64_t ns, int width)
{
	static const char *const units[] = { "ns", "us", "ms", "s" };
	double amount = (double)ns;
	size_t unit = 0;
	char cell[32];

	for (; unit + 1 < ARRAY_SIZE(units) && amount >= 999.5; unit++)
		amount /= 1000;
	snprintf(cell, sizeof(cell), amount < 999.5 ? "%.3g %s" : "%.0f %s", amount, units[unit]);
	buffer_printf(text, "%*s", width, cell);
}

/* The least length that @count of them do not exceed. */
static uint64_t length_at(const histogram_lengths *lengths, double count)
{
	const struct profile_length *each = lengths->items;

	while (each + 1 < lengths->items + lengths->count && (count -= each->length.count) > 0)
		each++;
	return each->length.ns;
}

static void add_totals(struct buffer *text, const struct profile_event *event,
		       const struct histogram *histogram)
{
	double count = round(histogram->all.count);

	buffer_printf(text, "# %s%.0f %s%s, ", histogram->is_estimate ? "About " : "", count,
		      length_is_of_calls(event->name) ? "call" : "wait", count == 1 ? "" : "s");
	add_time(text, histogram->all.weight, 0);
	buffer_text(text, " in all");
	buffer_text(text, histogram->is_estimate ? "; the short ones were sampled\n" : "\n");
}

static void add_percentiles(struct buffer *text, const histogram_lengths *lengths, double count)
{
	static const struct {
		const char *title;
		unsigned percent;
	} percentiles[] = { { "# Median ", 50 }, { ", p90 ", 90 }, { ", p99 ", 99 } };

	for (size_t i = 0; i < ARRAY_SIZE(percentiles); i++) {
		buffer_text(text, percentiles[i].title);
		add_time(text, length_at(lengths, count * percentiles[i].percent / 100), 0);
	}
	buffer_text(text, ", longest ");
	add_time(text, lengths->items[lengths->count - 1].length.ns, 0);
	buffer_u8(text, '\n');
}

static void add_range(struct buffer *text, const struct histogram *histogram, size_t range)
{
	struct tally tally = histogram->ranges[range];

	add_time(text, range_start(range), TIME_WIDTH);
	add_time(text, range + 1 < RANGE_COUNT ? range_start(range + 1) : UINT64_MAX, TIME_WIDTH);
	buffer_printf(text, " %10.0f  ", tally.count);
	if (tally.weight)
		add_time(text, tally.weight, TIME_WIDTH);
	else
		buffer_printf(text, "%*d", TIME_WIDTH, 0);
	buffer_printf(text, " %7.2f%%", 100 * (double)tally.weight / (double)histogram->all.weight);
	if (tally.count > 0) {
		buffer_text(text, "  ");
		buffer_repeat(text, '*', (size_t)ceil(BAR_WIDTH * (tally.count / histogram->most)));
	}
	buffer_u8(text, '\n');
}

void histogram_add(struct buffer *text, const struct profile_event *event,
		   histogram_lengths *lengths)
{
	struct histogram histogram = { 0 };

	vector_sort(lengths, vector_compare_keys);
	fill(&histogram, lengths);
	add_totals(text, event, &histogram);
	add_percentiles(text, lengths, histogram.all.count);
	buffer_text(text, "#\n#    From    Below      Count       Time    Share\n");
	for (size_t range = histogram.first; range <= histogram.last; range++)
		add_range(text, &histogram, range);
}
