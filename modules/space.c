#include "modules/space.h"

struct space *space_new(uint64_t *last_tag)
{
	struct space *space = malloc(sizeof(*space));

	if (space)
		*space =
			(struct space){ .references = 1, .tag = ++*last_tag, .last_tag = last_tag };
	return space;
}

struct space *space_hold(struct space *space)
{
	space->references++;
	return space;
}

void space_release(struct space *space)
{
	if (!space || --space->references)
		return;
	vector_for_each(mapping, &space->mappings)
		image_release(mapping->image);
	vector_deinit(&space->mappings);
	free(space);
}

static struct error *unshare_space(struct space **space)
{
	OWNED(space_release) struct space *copy = space_new((*space)->last_tag);

	TRY_ALLOC(copy);
	vector_for_each(mapping, &(*space)->mappings) {
		TRY_ALLOC(vector_push(&copy->mappings, *mapping));
		image_hold(mapping->image);
	}
	space_release(*space);
	*space = TAKE(copy);
	return NULL;
}

/* Puts @pieces in the place of the mappings from @first up to @last. There must be room. */
static void splice_in(struct space *space, size_t first, size_t last, const struct mapping *pieces,
		      size_t count)
{
	struct mapping *items = space->mappings.items;

	for (size_t i = 0; i < count; i++)
		image_hold(pieces[i].image);
	for (size_t i = first; i < last; i++)
		image_release(items[i].image);
	memmove(items + first + count, items + last,
		(space->mappings.count - last) * sizeof(*items));
	memcpy(items + first, pieces, count * sizeof(*items));
	space->mappings.count += count - (last - first);
}

static struct error *insert(struct space *space, const struct mapping *mapping)
{
	size_t first = vector_rank(&space->mappings, mapping->start);
	size_t last = vector_rank(&space->mappings, mapping->end - 1);
	struct mapping pieces[3], *items;
	size_t count = 0;

	TRY_ALLOC(vector_reserve(&space->mappings, space->mappings.count + 2));
	items = space->mappings.items;
	if (first && items[first - 1].end > mapping->start)
		first--;
	if (first < last)
		space->tag = ++*space->last_tag;
	if (first < last && items[first].start < mapping->start) {
		pieces[count] = items[first];
		pieces[count++].end = mapping->start;
	}
	pieces[count++] = *mapping;
	if (first < last && items[last - 1].end > mapping->end) {
		pieces[count] = items[last - 1];
		pieces[count].file_offset += mapping->end - items[last - 1].start;
		pieces[count++].start = mapping->end;
	}
	splice_in(space, first, last, pieces, count);
	return NULL;
}

struct error *space_map(struct space **space, const struct mapping *mapping)
{
	if (mapping->start >= mapping->end)
		return NULL;
	if ((*space)->references > 1)
		TRY(unshare_space(space));
	return insert(*space, mapping);
}

const struct mapping *space_find(const struct space *space, uint64_t address)
{
	size_t rank = vector_rank(&space->mappings, address);

	if (!rank || address >= space->mappings.items[rank - 1].end)
		return NULL;
	return &space->mappings.items[rank - 1];
}
