#include "core/regions.h"

#include "core/buffer.h"
#include "core/cleanup.h"

/* A change copies a run at most, and moves the list of runs only if one splits or goes. */
#define MAX_RUN_COUNT 64

/* What is left of two runs, with a new item between them, fits in this many. */
#define MAX_NEW_RUNS 3

struct region_block {
	size_t references;
	uint8_t bytes[];
};

static struct region *item_at(const struct regions *regions, const struct region_run *run,
			      size_t index)
{
	return (struct region *)(run->block->bytes + index * regions->type->size);
}

/* The last that starts at or before @address, or else the first. It has no branch to mispredict. */
static const void *search(const void *items, size_t count, size_t size, uint64_t address)
{
	const uint8_t *found = items;

	for (; count > 1; count -= count / 2) {
		const uint8_t *middle = found + count / 2 * size;

		found = ((const struct region *)middle)->start <= address ? middle : found;
	}
	return found;
}

/* There must be a run. */
static const struct region_run *search_runs(const struct regions *regions, uint64_t address)
{
	return search(regions->items, regions->count, sizeof(*regions->items), address);
}

static const struct region *search_items(const struct regions *regions, uint64_t address)
{
	const struct region_run *run = search_runs(regions, address);

	return search(run->block->bytes, run->count, regions->type->size, address);
}

const void *regions_find(const struct regions *regions, uint64_t address)
{
	const struct region *item = regions->count ? search_items(regions, address) : NULL;

	return item && address - item->start < item->end - item->start ? item : NULL;
}

const void *regions_last_within(const struct regions *regions, uint64_t start, uint64_t end)
{
	const struct region *item =
		regions->count && start < end ? search_items(regions, end - 1) : NULL;

	return item && item->start < end && item->end > start ? item : NULL;
}

const void *regions_next(const struct regions *regions, const void *item)
{
	const struct region *region = item;
	const struct region_run *run;

	if (!region)
		return regions->count ? regions->items[0].block->bytes : NULL;
	run = search_runs(regions, region->start);
	if (region->end < run->end)
		return (const uint8_t *)item + regions->type->size;
	return run + 1 < regions->items + regions->count ? run[1].block->bytes : NULL;
}

static bool make_run(const struct regions *regions, const uint8_t *items, size_t count,
		     struct region_run *run)
{
	const struct region_type *type = regions->type;

	run->block = malloc(sizeof(*run->block) + count * type->size);
	if (!run->block)
		return false;
	run->block->references = 1;
	memcpy(run->block->bytes, items, count * type->size);
	run->start = item_at(regions, run, 0)->start;
	run->end = item_at(regions, run, count - 1)->end;
	run->count = count;
	for (size_t i = 0; type->hold && i < count; i++)
		type->hold(item_at(regions, run, i));
	return true;
}

/* Returns how many items they had. */
static size_t release_runs(const struct regions *regions, const struct region_run *runs,
			   size_t count)
{
	size_t total = 0;

	for (size_t i = 0; i < count; i++) {
		total += runs[i].count;
		if (--runs[i].block->references)
			continue;
		for (size_t j = 0; regions->type->release && j < runs[i].count; j++)
			regions->type->release(item_at(regions, &runs[i], j));
		free(runs[i].block);
	}
	return total;
}

/* Adds what @run has between @start and @end. */
static void add_clipped(struct buffer *to, const struct regions *regions,
			const struct region_run *run, uint64_t start, uint64_t end)
{
	for (size_t i = 0; i < run->count; i++) {
		const struct region *item = item_at(regions, run, i);
		struct region *copy;

		if (item->end <= start || item->start >= end)
			continue;
		buffer_add(to, item, regions->type->size);
		if (to->failed)
			return;
		copy = (struct region *)(to->bytes + to->size - regions->type->size);
		copy->start = MAX(item->start, start);
		copy->end = MIN(item->end, end);
		copy->file_offset += copy->start - item->start;
	}
}

/* Puts even runs of @items in the place of the runs from @first up to @last. */
static bool replace_runs(struct regions *regions, size_t first, size_t last,
			 const struct buffer *items)
{
	size_t size = regions->type->size, total = items->size / size;
	size_t count = (total + MAX_RUN_COUNT - 1) / MAX_RUN_COUNT;
	struct region_run runs[MAX_NEW_RUNS];

	if (items->failed || !vector_reserve(regions, regions->count + count))
		return false;
	for (size_t i = 0; i < count; i++) {
		size_t from = total * i / count, until = total * (i + 1) / count;

		if (!make_run(regions, items->bytes + from * size, until - from, &runs[i])) {
			release_runs(regions, runs, i);
			return false;
		}
	}
	regions->total += total - release_runs(regions, regions->items + first, last - first);
	if (first + count != last)
		memmove(regions->items + first + count, regions->items + last,
			(regions->count - last) * sizeof(*runs));
	memcpy(regions->items + first, runs, count * sizeof(*runs));
	regions->count += count - (last - first);
	return true;
}

/* How many of the items in @run start before @address. */
static size_t count_before(const struct regions *regions, const struct region_run *run,
			   uint64_t address)
{
	size_t size = regions->type->size;
	const uint8_t *found = search(run->block->bytes, run->count, size, address);

	return (found - run->block->bytes) / size +
	       (((const struct region *)found)->start < address);
}

/* The usual case: @run is not shared, has room, and has no item that @new would cut. */
static bool put_in_place(struct regions *regions, struct region_run *run, const struct region *new)
{
	const struct region_type *type = regions->type;
	size_t from = count_before(regions, run, new->start);
	size_t until = count_before(regions, run, new->end);
	size_t count = run->count + 1 - (until - from);

	if (run->block->references > 1 || count > MAX_RUN_COUNT ||
	    (from && item_at(regions, run, from - 1)->end > new->start) ||
	    (until && item_at(regions, run, until - 1)->end > new->end))
		return false;
	if (count > run->count) {
		void *larger = realloc(run->block, sizeof(*run->block) + count * type->size);

		if (!larger)
			return false;
		run->block = larger;
	}
	if (type->hold)
		type->hold(new);
	for (size_t i = from; type->release && i < until; i++)
		type->release(item_at(regions, run, i));
	memmove(item_at(regions, run, from + 1), item_at(regions, run, until),
		(run->count - until) * type->size);
	memcpy(item_at(regions, run, from), new, type->size);
	regions->total += count - run->count;
	*run = (struct region_run){ MIN(run->start, new->start), MAX(run->end, new->end), count,
				    run->block };
	return true;
}

bool regions_put(struct regions *regions, const void *item)
{
	CLEANUP(buffer_deinit) struct buffer items = { 0 };
	const struct region_run *first, *last;
	const struct region *new = item;

	if (!regions->count) {
		buffer_add(&items, item, regions->type->size);
		return replace_runs(regions, 0, 0, &items);
	}
	first = search_runs(regions, new->start);
	last = search_runs(regions, new->end - 1);
	if (first == last && put_in_place(regions, &regions->items[first - regions->items], new))
		return true;
	add_clipped(&items, regions, first, 0, new->start);
	buffer_add(&items, item, regions->type->size);
	add_clipped(&items, regions, last, new->end, UINT64_MAX);
	return replace_runs(regions, first - regions->items, last + 1 - regions->items, &items);
}

bool regions_copy(struct regions *to, const struct regions *from)
{
	if (!vector_reserve(to, from->count))
		return false;
	vector_for_each(run, from) {
		run->block->references++;
		to->items[to->count++] = *run;
	}
	to->total = from->total;
	return true;
}

void regions_deinit(struct regions *regions)
{
	regions->total -= release_runs(regions, regions->items, regions->count);
	vector_deinit(regions);
}
