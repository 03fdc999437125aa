#include "annotate/locations.h"

struct counter {
	struct locations *locations;
	const struct profile *profile;
	const struct symbol *symbol;
	struct functions functions;
	struct keys line_keys, offset_keys;
	/* By chain: the innermost part of it, itself included, that ends in the function. */
	VECTOR(uint32_t) nearest;
};

static void counter_deinit(struct counter *counter)
{
	functions_deinit(&counter->functions);
	keys_deinit(&counter->line_keys);
	keys_deinit(&counter->offset_keys);
	vector_deinit(&counter->nearest);
}

static bool is_wanted(const struct counter *counter, uint32_t function)
{
	return counter->functions.all.items[function].symbol == counter->symbol;
}

/* A chain comes after its parent, so one pass settles them all. */
static struct error *find_nearest(struct counter *counter)
{
	const struct chains *chains = &counter->profile->chains;

	TRY_ALLOC(vector_extend(&counter->nearest, chains->nodes.count + 1));
	for (uint32_t chain = 1; chain <= chains->nodes.count; chain++) {
		uint32_t count, *nearest = counter->nearest.items;
		const uint32_t *functions = functions_of_frame(
			&counter->functions, profile_frame_of(counter->profile, chain), &count);

		TRY_ALLOC(functions);
		nearest[chain] = nearest[chains_node(chains, chain)->parent];
		for (uint32_t i = 0; i < count; i++) {
			if (is_wanted(counter, functions[i]))
				nearest[chain] = chain;
		}
	}
	return NULL;
}

static void add_cost(struct location *location, const struct location *hit)
{
	cost_add(&location->self, hit->self);
	if (location->last_stack != hit->last_stack)
		cost_add(&location->total, hit->total);
	location->last_stack = hit->last_stack;
}

static bool add_hit(location_list *list, struct keys *keys, struct key key,
		    const struct location *hit)
{
	uint32_t number;

	if (!keys_number(keys, key, &number))
		return false;
	if (number == list->count)
		return vector_push(list, *hit);
	add_cost(&list->items[number], hit);
	return true;
}

/* A function that was inlined into itself is at several levels of one frame. */
static struct error *count_frame(struct counter *counter, size_t index, uint32_t chain)
{
	const struct profile_stack *stack = &counter->profile->stacks.items[index];
	const struct frame *frame = profile_frame_of(counter->profile, chain);
	struct locations *locations = counter->locations;
	uint32_t count;
	const uint32_t *functions = functions_of_frame(&counter->functions, frame, &count);

	TRY_ALLOC(functions);
	for (uint32_t i = 0; i < count; i++) {
		const struct function *function = &counter->functions.all.items[functions[i]];
		struct location hit = { .offset = frame_code_offset(frame),
					.file = function->line ? function->file : NULL,
					.line = function->line,
					.start_line = function->start_line,
					.total = stack->cost,
					.last_stack = index + 1 };

		if (!is_wanted(counter, functions[i]))
			continue;
		if (chain == stack->chain && i + 1 == count)
			hit.self = stack->cost;
		add_cost(&locations->all, &hit);
		TRY_ALLOC(add_hit(&locations->lines, &counter->line_keys,
				  (struct key){ { (uintptr_t)hit.file, hit.line } }, &hit));
		if (frame->kind != FRAME_INTERPRETED)
			TRY_ALLOC(add_hit(&locations->instructions, &counter->offset_keys,
					  (struct key){ { hit.offset } }, &hit));
	}
	return NULL;
}

static int compare_lines(const void *left, const void *right)
{
	const struct location *a = left, *b = right;

	if (!a->file || !b->file)
		return COMPARE(!a->file, !b->file);
	return strcmp(a->file, b->file) ?: COMPARE(a->line, b->line);
}

struct error *locations_count(struct locations *locations, const struct profile *profile,
			      const struct profile_event *event, const struct symbol *symbol,
			      bool no_inline)
{
	CLEANUP(counter_deinit)
	struct counter counter = { locations, profile, symbol,
				   .functions = { profile->catalog, FUNCTIONS_BY_LINE,
						  no_inline } };

	TRY(find_nearest(&counter));
	for (size_t i = 0; i < profile->stacks.count; i++) {
		const uint32_t *nearest = counter.nearest.items;

		if (profile_event_of(profile, &profile->stacks.items[i]) != event)
			continue;
		for (uint32_t chain = nearest[profile->stacks.items[i].chain]; chain != CHAIN_EMPTY;
		     chain = nearest[chains_node(&profile->chains, chain)->parent])
			TRY(count_frame(&counter, i, chain));
	}
	vector_sort(&locations->lines, compare_lines);
	vector_sort(&locations->instructions, vector_compare_keys);
	return NULL;
}

void locations_deinit(struct locations *locations)
{
	vector_deinit(&locations->lines);
	vector_deinit(&locations->instructions);
}
