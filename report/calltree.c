#include "report/calltree.h"

#include "report/waits.h"

/* The node that a chain of the profile ended at, when it was last added under the node @base. */
struct placement {
	uint32_t base;
	uint32_t node;
	bool is_waker; /* the frames that follow are a waker's */
};

/* Its functions that return a node return CALLTREE_NONE when memory runs out. */
struct builder {
	struct calltree *tree;
	const struct profile *profile;
	const struct calltree_options *options;
	struct keys group_keys;
	struct map later_children;	     /* from a parent and an item to the node */
	VECTOR(uint32_t) bases;		     /* by context: the node that its stacks hang from */
	VECTOR(struct placement) placements; /* by chain */
	VECTOR(uint32_t) unplaced;	     /* chains, the innermost first */
};

static void builder_deinit(struct builder *builder)
{
	keys_deinit(&builder->group_keys);
	map_deinit(&builder->later_children);
	vector_deinit(&builder->bases);
	vector_deinit(&builder->placements);
	vector_deinit(&builder->unplaced);
}

static uint32_t add_node(struct calltree *tree, uint32_t parent, uint32_t item)
{
	struct calltree_node node = { .parent = parent, .item = item };

	if (tree->nodes.count == UINT32_MAX || !vector_push(&tree->nodes, node))
		return CALLTREE_NONE;
	return tree->nodes.count - 1;
}

/* Most nodes have one child, so the first stays at the head of the list and out of the map. */
static uint32_t find_child(struct builder *builder, uint32_t parent, uint32_t item)
{
	struct calltree *tree = builder->tree;
	uint32_t first = tree->nodes.items[parent].first_child, child;

	if (!first) {
		child = add_node(tree, parent, item);
		tree->nodes.items[parent].first_child = child;
		return child;
	}
	if (tree->nodes.items[first].item == item)
		return first;
	child = map_get_number(&builder->later_children, map_key(parent, item));
	if (child)
		return child;
	child = add_node(tree, parent, item);
	if (!child || !map_set_number(&builder->later_children, map_key(parent, item), child))
		return CALLTREE_NONE;
	tree->nodes.items[child].next_sibling = tree->nodes.items[first].next_sibling;
	tree->nodes.items[first].next_sibling = child;
	return child;
}

static uint32_t find_marker(struct builder *builder, uint32_t parent, const char *word)
{
	uint32_t marker;

	if (!functions_marker(&builder->tree->functions, word, &marker))
		return CALLTREE_NONE;
	return find_child(builder, parent, marker);
}

static uint32_t find_group(struct builder *builder, const struct profile_context *context)
{
	struct calltree *tree = builder->tree;
	uint32_t by = builder->options->group_by, group;
	struct key key = { {
		by & BIT(SORT_COMM) ? (uintptr_t)context->comm : 0,
		map_key(by & BIT(SORT_PID) ? context->pid : 0,
			by & BIT(SORT_TID) ? context->tid : 0),
		map_key(by & BIT(SORT_CPU) ? context->cpu : 0,
			by & BIT(SORT_LOCK) ? context->lock_number : 0),
		by & BIT(SORT_CGROUP) ? (uintptr_t)context->cgroup : 0,
	} };

	if (!keys_number(&builder->group_keys, key, &group) ||
	    (group == tree->groups.count && !vector_push(&tree->groups, context)))
		return CALLTREE_NONE;
	if (context->tid == context->pid || context->tid == tree->groups.items[group]->tid)
		tree->groups.items[group] = context;
	return find_child(builder, CALLTREE_ROOT, group);
}

static uint32_t find_base(struct builder *builder, uint32_t context_index)
{
	const struct profile_context *context = &builder->profile->contexts.items[context_index];
	uint32_t *base;

	if (!vector_extend(&builder->bases, (size_t)context_index + 1))
		return CALLTREE_NONE;
	base = &builder->bases.items[context_index];
	if (*base)
		return *base;
	*base = find_group(builder, context);
	if (*base && builder->options->mark_broken && !stack_end_is_whole(context->end))
		*base = find_marker(builder, *base, stack_end_name(context->end));
	return *base;
}

static uint32_t place_frame(struct builder *builder, uint32_t node, const struct frame *frame,
			    bool is_waker)
{
	struct calltree *tree = builder->tree;
	uint32_t count;
	const uint32_t *functions = functions_of_frame(&tree->functions, frame, &count);

	if (!functions)
		return CALLTREE_NONE;
	for (uint32_t i = 0; i < count && node; i++) {
		uint32_t function = functions[is_waker ? count - 1 - i : i];

		if (!builder->options->fold_recursion || !calltree_is_function(tree, node) ||
		    calltree_at(tree, node)->item != function)
			node = find_child(builder, node, function);
	}
	return node;
}

/* Adds nodes only for the inner frames that no earlier stack has placed. */
static uint32_t place_chain(struct builder *builder, uint32_t base, uint32_t chain)
{
	const struct profile *profile = builder->profile;
	struct placement *placements = builder->placements.items;
	struct placement last;

	if (chain == CHAIN_EMPTY)
		return find_marker(builder, base, FUNCTIONS_NO_FRAMES);
	builder->unplaced.count = 0;
	for (; chain != CHAIN_EMPTY && placements[chain].base != base;
	     chain = chains_node(&profile->chains, chain)->parent) {
		if (!vector_push(&builder->unplaced, chain))
			return CALLTREE_NONE;
	}
	last = chain == CHAIN_EMPTY ? (struct placement){ base, base } : placements[chain];
	while (last.node && builder->unplaced.count) {
		const struct frame *frame;

		chain = builder->unplaced.items[--builder->unplaced.count];
		frame = profile_frame_of(profile, chain);
		last.node = place_frame(builder, last.node, frame, last.is_waker);
		last.is_waker |= wait_frame_precedes_waker(frame);
		placements[chain] = last;
	}
	return last.node;
}

static bool add_stack(struct builder *builder, const struct profile_stack *stack)
{
	struct calltree *tree = builder->tree;
	struct calltree_place *place = &tree->places.items[stack - builder->profile->stacks.items];
	uint32_t base = find_base(builder, stack->context);

	if (!base)
		return false;
	place->group = calltree_is_function(tree, base) ? calltree_at(tree, base)->parent : base;
	place->leaf = place_chain(builder, base, stack->chain);
	return place->leaf;
}

static void sum_totals(struct calltree *tree)
{
	for (size_t i = tree->nodes.count - 1; i != CALLTREE_ROOT; i--) {
		struct calltree_node *node = &tree->nodes.items[i];

		cost_add(&node->total, node->self);
		cost_add(&tree->nodes.items[node->parent].total, node->total);
	}
}

void calltree_weigh(struct calltree *tree, const struct profile *profile,
		    const struct profile_event *event)
{
	vector_for_each(node, &tree->nodes)
		node->self = node->total = (struct cost){ 0 };
	for (size_t i = 0; i < profile->stacks.count; i++) {
		const struct profile_stack *stack = &profile->stacks.items[i];
		uint32_t leaf = tree->places.items[i].leaf;

		if (leaf && (!event || profile_event_of(profile, stack) == event))
			cost_add(&tree->nodes.items[leaf].self, stack->cost);
	}
	sum_totals(tree);
}

struct error *calltree_build(struct calltree *tree, const struct profile *profile,
			     const struct profile_event *event,
			     const struct calltree_options *options)
{
	CLEANUP(builder_deinit) struct builder builder = { tree, profile, options };

	tree->functions = (struct functions){ .catalog = profile->catalog,
					      .identity = options->identity,
					      .no_inline = options->no_inline };
	/* There is about a node for each chain. Room that stays unused is never touched. */
	TRY_ALLOC(vector_reserve(&tree->nodes, 2 * profile->chains.nodes.count));
	TRY_ALLOC(vector_push(&tree->nodes, (struct calltree_node){ 0 }));
	TRY_ALLOC(vector_extend(&builder.placements, profile->chains.nodes.count + 1));
	TRY_ALLOC(vector_extend(&tree->places, profile->stacks.count));
	vector_for_each(stack, &profile->stacks) {
		if (!event || profile_event_of(profile, stack) == event)
			TRY_ALLOC(add_stack(&builder, stack));
	}
	calltree_weigh(tree, profile, event);
	return NULL;
}

const char *calltree_name(const struct calltree *tree, uint32_t node)
{
	uint32_t item = calltree_at(tree, node)->item;

	return calltree_is_function(tree, node) ? tree->functions.all.items[item].name
						: tree->groups.items[item]->comm;
}

struct named_node {
	const char *name;
	uint32_t node;
};

static int compare_names(const void *a, const void *b)
{
	return strcmp(((const struct named_node *)a)->name, ((const struct named_node *)b)->name);
}

struct error *calltree_sort_by_name(struct calltree *tree)
{
	CLEANUP(vector_deinit) VECTOR(struct named_node) children = { 0 };

	vector_for_each(parent, &tree->nodes) {
		uint32_t *link = &parent->first_child;

		children.count = 0;
		for (uint32_t node = *link; node; node = calltree_at(tree, node)->next_sibling)
			TRY_ALLOC(vector_push(
				&children, (struct named_node){ calltree_name(tree, node), node }));
		vector_sort(&children, compare_names);
		vector_for_each(child, &children) {
			*link = child->node;
			link = &tree->nodes.items[child->node].next_sibling;
		}
		*link = CALLTREE_NONE;
	}
	return NULL;
}

uint32_t calltree_next(const struct calltree *tree, uint32_t node, uint32_t *depth)
{
	if (calltree_at(tree, node)->first_child) {
		++*depth;
		return calltree_at(tree, node)->first_child;
	}
	while (node != CALLTREE_ROOT && !calltree_at(tree, node)->next_sibling) {
		node = calltree_at(tree, node)->parent;
		--*depth;
	}
	return calltree_at(tree, node)->next_sibling;
}

void calltree_deinit(struct calltree *tree)
{
	vector_deinit(&tree->nodes);
	vector_deinit(&tree->groups);
	vector_deinit(&tree->places);
	functions_deinit(&tree->functions);
}
