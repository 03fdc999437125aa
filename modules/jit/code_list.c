/*
 * A piece goes into the smallest size of bucket that is at least its own, by its start. So at each
 * size, only two buckets can have a piece that holds a given address.
 */
#include "modules/jit/code_list.h"

#include "core/vector.h"

#define LEVEL_BITS 6 /* a key has room for the level, since no bucket is smaller than this */
#define MAX_LEVEL 63

struct search {
	uint64_t address;
	uint64_t time_ns;
	uint64_t end_rank; /* only pieces before this count */
	const struct jit_code *current;
	const struct jit_code *next;
};

static unsigned level_of(uint64_t size)
{
	unsigned level = LEVEL_BITS;

	while (level < MAX_LEVEL && BIT(level) < size)
		level++;
	return level;
}

static uint64_t key_of(unsigned level, uint64_t bucket)
{
	return bucket << LEVEL_BITS | level;
}

const struct jit_code *code_list_add(struct code_list *list, const struct jit_code *code)
{
	struct jit_code *copy = arena_copy(&list->arena, code, sizeof(*code));
	unsigned level = level_of(code->size);
	uint64_t key = key_of(level, code->start >> level);

	if (!copy)
		return NULL;
	copy->rank = list->count++;
	copy->earlier = map_get(&list->buckets, key);
	list->levels |= BIT(level);
	return map_set(&list->buckets, key, copy) ? copy : NULL;
}

static void search_bucket(struct search *search, const struct jit_code *code)
{
	for (; code && (!search->current || code->rank > search->current->rank);
	     code = code->earlier) {
		if (!jit_code_holds(code, search->address) || code->rank >= search->end_rank)
			continue;
		if (code->time_ns <= search->time_ns)
			search->current = code;
		else if (!search->next || code->rank < search->next->rank)
			search->next = code;
	}
}

static const struct jit_code *find(const struct code_list *list, uint64_t address, uint64_t time_ns,
				   uint64_t end_rank)
{
	struct search search = { address, time_ns, end_rank };

	for (uint64_t levels = list->levels; levels; levels &= levels - 1) {
		unsigned level = __builtin_ctzll(levels);

		search_bucket(&search, map_get(&list->buckets, key_of(level, address >> level)));
		search_bucket(&search,
			      map_get(&list->buckets, key_of(level, (address >> level) - 1)));
	}
	return search.current ?: search.next;
}

const struct jit_code *code_list_find(const struct code_list *list, uint64_t address,
				      uint64_t time_ns)
{
	return find(list, address, time_ns, list->count);
}

const struct jit_code *code_list_find_replaced(const struct code_list *list,
					       const struct jit_code *code, uint64_t address)
{
	return find(list, address, UINT64_MAX, code->rank);
}

void code_list_deinit(struct code_list *list)
{
	arena_deinit(&list->arena);
	map_deinit(&list->buckets);
	*list = (struct code_list){ 0 };
}

const struct jit_line *jit_code_line(const struct jit_code *code, uint64_t address)
{
	const struct jit_details *details = code->details;
	size_t rank;

	if (!details)
		return NULL;
	rank = vector_rank_of(details->lines, details->line_count, sizeof(*details->lines),
			      address - code->start);
	return rank ? &details->lines[rank - 1] : NULL;
}
