#include "core/pairs.h"

#include "core/vector.h"

typedef VECTOR(struct beginning *) beginning_list;

void beginning_free(struct beginning *beginning)
{
	if (beginning && beginning->free)
		beginning->free(beginning);
	else
		free(beginning);
}

static void free_owned(struct map *owned)
{
	if (!owned)
		return;
	map_for_each(slot, owned)
		beginning_free(slot->pointer);
	map_deinit(owned);
	free(owned);
}

static struct map *add_owner(struct pairs *pairs, uint32_t owner)
{
	OWNED(free) struct map *owned = calloc(1, sizeof(*owned));

	return owned && map_set(&pairs->owners, owner, owned) ? TAKE(owned) : NULL;
}

struct error *pairs_begin(struct pairs *pairs, struct beginning *beginning)
{
	struct map *owned =
		map_get(&pairs->owners, beginning->owner) ?: add_owner(pairs, beginning->owner);
	struct beginning *earlier = owned ? map_get(owned, beginning->key) : NULL;

	if (!owned || !map_set(owned, beginning->key, beginning)) {
		beginning_free(beginning);
		return error_no_memory();
	}
	beginning_free(earlier);
	return NULL;
}

void *pairs_find(const struct pairs *pairs, uint32_t owner, uint64_t key)
{
	const struct map *owned = map_get(&pairs->owners, owner);

	return owned ? map_get(owned, key) : NULL;
}

void pairs_end(struct pairs *pairs, uint32_t owner, uint64_t key)
{
	struct map *owned = map_get(&pairs->owners, owner);

	if (!owned)
		return;
	beginning_free(map_remove(owned, key));
	if (!owned->count)
		pairs_end_owner(pairs, owner);
}

void pairs_end_owner(struct pairs *pairs, uint32_t owner)
{
	free_owned(map_remove(&pairs->owners, owner));
}

static struct error *visit_owned(const struct map *owned, pairs_visitor *visit, void *context,
				 beginning_list *ending)
{
	map_for_each(slot, owned) {
		bool ends = false;

		TRY(visit(context, slot->pointer, &ends));
		TRY_ALLOC(!ends || vector_push(ending, slot->pointer));
	}
	return NULL;
}

static void end_listed(struct pairs *pairs, const beginning_list *ending)
{
	vector_for_each(each, ending)
		pairs_end(pairs, (*each)->owner, (*each)->key);
}

struct error *pairs_visit_owner(struct pairs *pairs, uint32_t owner, pairs_visitor *visit,
				void *context)
{
	CLEANUP(vector_deinit) beginning_list ending = { 0 };
	const struct map *owned = map_get(&pairs->owners, owner);

	if (owned)
		TRY(visit_owned(owned, visit, context, &ending));
	end_listed(pairs, &ending);
	return NULL;
}

struct error *pairs_visit(struct pairs *pairs, pairs_visitor *visit, void *context)
{
	CLEANUP(vector_deinit) beginning_list ending = { 0 };

	map_for_each(slot, &pairs->owners)
		TRY(visit_owned(slot->pointer, visit, context, &ending));
	end_listed(pairs, &ending);
	return NULL;
}

void pairs_deinit(struct pairs *pairs)
{
	map_for_each(slot, &pairs->owners)
		free_owned(slot->pointer);
	map_deinit(&pairs->owners);
}
