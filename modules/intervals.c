#include "modules/intervals.h"

#include "core/cleanup.h"

#define DIGIT_BITS 8
#define DIGIT_VALUES (1 << DIGIT_BITS)

/* A deeper nest is cut, which bounds a look-up in a hostile file. */
#define MAX_NESTING 1024

bool intervals_add(struct intervals *all, uint64_t start, uint64_t end, uint32_t value)
{
	return start >= end || vector_push(all, (struct interval){ start, end, value });
}

static void sort_by_digit(const struct interval *from, struct interval *to, size_t count, int shift)
{
	size_t places[DIGIT_VALUES] = { 0 }, next = 0;

	for (size_t i = 0; i < count; i++)
		places[(from[i].start >> shift) % DIGIT_VALUES]++;
	for (int digit = 0; digit < DIGIT_VALUES; digit++) {
		size_t size = places[digit];

		places[digit] = next;
		next += size;
	}
	for (size_t i = 0; i < count; i++)
		to[places[(from[i].start >> shift) % DIGIT_VALUES]++] = from[i];
}

/* A radix sort: a module's addresses differ in three or four bytes. */
static bool sort_by_start(struct intervals *all)
{
	OWNED(free) struct interval *spare = calloc(all->count, sizeof(*spare));
	uint64_t differing = 0;

	if (!spare)
		return false;
	vector_for_each(item, all)
		differing |= item->start ^ all->items[0].start;
	for (int shift = 0; shift < 64; shift += DIGIT_BITS) {
		struct interval *sorted = spare;

		if (!((differing >> shift) % DIGIT_VALUES))
			continue;
		sort_by_digit(all->items, sorted, all->count, shift);
		spare = all->items;
		all->items = sorted;
		all->capacity = all->count;
	}
	return true;
}

bool intervals_sort(struct intervals *all)
{
	uint32_t open[MAX_NESTING];
	size_t depth = 0;

	if (all->count > 1 && !sort_by_start(all))
		return false;
	for (size_t i = 0; i < all->count; i++) {
		while (depth && all->items[open[depth - 1]].end <= all->items[i].start)
			depth--;
		all->items[i].outer = depth ? open[depth - 1] + 1 : 0;
		if (depth < MAX_NESTING)
			open[depth++] = i;
	}
	return true;
}

static const struct interval *first_holding(const struct intervals *all, size_t rank,
					    uint64_t address)
{
	while (rank && address >= all->items[rank - 1].end)
		rank = all->items[rank - 1].outer;
	return rank ? &all->items[rank - 1] : NULL;
}

const struct interval *intervals_find(const struct intervals *all, uint64_t address)
{
	return first_holding(all, vector_rank(all, address), address);
}

const struct interval *intervals_outer(const struct intervals *all, const struct interval *inner,
				       uint64_t address)
{
	return first_holding(all, inner->outer, address);
}
