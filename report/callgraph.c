#include "report/callgraph.h"

#include <math.h>

/* A line to come, and where its parts are. */
struct callgraph_branch {
	struct callgraph_line line;
	size_t first_part;
	size_t part_count;
};

static struct callgraph_part part_at(const struct callgraph *graph, uint32_t node, struct cost cost)
{
	return (struct callgraph_part){ calltree_at(graph->tree, node)->item, node, cost };
}

bool callgraph_add_start(struct callgraph *graph, uint32_t node, struct cost cost)
{
	return vector_push(&graph->starts, part_at(graph, node, cost));
}

static int compare_nodes_descending(const void *a, const void *b)
{
	return COMPARE(*(const uint32_t *)b, *(const uint32_t *)a);
}

/* Gives the start's share to its node, and lists each node on the way up that is not listed yet. */
static struct error *list_ancestors(struct callgraph *graph, const struct callgraph_part *start,
				    struct map *listed)
{
	const struct calltree *tree = graph->tree;

	cost_add(&graph->shares.items[start->node], start->cost);
	for (uint32_t node = start->node;
	     calltree_is_function(tree, node) && !map_get_number(listed, node);
	     node = calltree_at(tree, node)->parent)
		TRY_ALLOC(map_set_number(listed, node, 1) && vector_push(&graph->sharing, node));
	return NULL;
}

/* Works out the shares, and steps to the outermost functions that have one. */
static struct error *step_to_outermost(struct callgraph *graph)
{
	CLEANUP(map_deinit) struct map listed = { 0 };

	TRY_ALLOC(vector_extend(&graph->shares, graph->tree->nodes.count));
	vector_for_each(node, &graph->sharing)
		graph->shares.items[*node] = (struct cost){ 0 };
	graph->sharing.count = 0;
	vector_for_each(start, &graph->starts)
		TRY(list_ancestors(graph, start, &listed));
	vector_sort(&graph->sharing, compare_nodes_descending);
	vector_for_each(node, &graph->sharing) {
		uint32_t parent = calltree_at(graph->tree, *node)->parent;
		struct cost share = graph->shares.items[*node];

		if (calltree_is_function(graph->tree, parent))
			cost_add(&graph->shares.items[parent], share);
		else
			TRY_ALLOC(vector_push(&graph->next, part_at(graph, *node, share)));
	}
	return NULL;
}

static bool step(struct callgraph *graph, enum callgraph_walk walk,
		 const struct callgraph_part *from)
{
	const struct calltree *tree = graph->tree;
	const struct calltree_node *node = calltree_at(tree, from->node);

	if (walk == CALLGRAPH_CALLERS)
		return !calltree_is_function(tree, node->parent) ||
		       vector_push(&graph->next, part_at(graph, node->parent, from->cost));
	for (uint32_t child = node->first_child; child;
	     child = calltree_at(tree, child)->next_sibling) {
		struct cost cost = walk == CALLGRAPH_CALLEES ? calltree_at(tree, child)->total
							     : graph->shares.items[child];

		if (cost.samples && !vector_push(&graph->next, part_at(graph, child, cost)))
			return false;
	}
	return true;
}

/* The lightest first, since branches are taken from the end. */
static int compare_branches(const void *left, const void *right)
{
	const struct callgraph_line *a = left, *b = right;
	int order = COMPARE(a->cost.weight, b->cost.weight);

	order = order ?: strcmp(b->function->name, a->function->name);
	return order ?: COMPARE(b->function, a->function);
}

/* Makes a branch of each function among the next parts that is heavy enough. */
static struct error *gather_branches(struct callgraph *graph, struct callgraph_line line,
				     uint64_t min_weight)
{
	const struct callgraph_part *next = graph->next.items;

	for (size_t start = 0, end = 0; start < graph->next.count; start = end) {
		struct callgraph_branch branch = { line, .first_part = start };

		branch.line.function = &graph->tree->functions.all.items[next[start].function];
		for (; end < graph->next.count && next[end].function == next[start].function; end++)
			cost_add(&branch.line.cost, next[end].cost);
		branch.part_count = end - start;
		if (branch.line.cost.weight >= min_weight)
			TRY_ALLOC(vector_push(&graph->waiting, branch));
	}
	return NULL;
}

/* Stacks the branches' parts in the branches' order, so that the two stacks shrink together. */
static struct error *stack_parts(struct callgraph *graph, struct callgraph_branch *branches,
				 size_t count)
{
	for (struct callgraph_branch *branch = branches; branch < branches + count; branch++) {
		const struct callgraph_part *parts = &graph->next.items[branch->first_part];

		branch->first_part = graph->parts.count;
		for (size_t i = 0; i < branch->part_count; i++)
			TRY_ALLOC(vector_push(&graph->parts, parts[i]));
	}
	return NULL;
}

static struct error *branch_out(struct callgraph *graph, uint32_t depth, struct cost parent,
				uint64_t min_weight)
{
	size_t before = graph->waiting.count, count;
	struct callgraph_branch *branches;

	vector_sort(&graph->next, vector_compare_keys);
	TRY(gather_branches(graph, (struct callgraph_line){ .depth = depth, .parent = parent },
			    min_weight));
	count = graph->waiting.count - before;
	if (!count)
		return NULL;
	branches = &graph->waiting.items[before];
	qsort(branches, count, sizeof(*branches), compare_branches);
	branches[0].line.is_last = true;
	branches[count - 1].line.is_first = true;
	return stack_parts(graph, branches, count);
}

static struct cost next_cost(const struct callgraph *graph)
{
	struct cost sum = { 0 };

	vector_for_each(part, &graph->next)
		cost_add(&sum, part->cost);
	return sum;
}

static struct error *follow_branch(struct callgraph *graph, enum callgraph_walk walk,
				   uint64_t min_weight)
{
	struct callgraph_branch branch = graph->waiting.items[--graph->waiting.count];
	struct callgraph_line *line = &branch.line;
	struct cost further;

	graph->next.count = 0;
	for (size_t i = branch.first_part; i < graph->parts.count; i++)
		TRY_ALLOC(step(graph, walk, &graph->parts.items[i]));
	graph->parts.count = branch.first_part;
	further = next_cost(graph);
	line->self = (struct cost){ .samples = line->cost.samples - further.samples,
				    .weight = line->cost.weight - further.weight };
	line->is_cut = line->depth + 1 == graph->max_depth && further.samples;
	TRY_ALLOC(vector_push(&graph->lines, *line));
	return line->is_cut ? NULL : branch_out(graph, line->depth + 1, line->cost, min_weight);
}

struct error *callgraph_lay_out(struct callgraph *graph, enum callgraph_walk walk,
				uint64_t min_weight)
{
	graph->lines.count = 0;
	graph->next.count = 0;
	if (walk == CALLGRAPH_FROM_ROOT) {
		TRY(step_to_outermost(graph));
	} else {
		vector_for_each(start, &graph->starts)
			TRY_ALLOC(vector_push(&graph->next, *start));
	}
	graph->starts.count = 0;
	TRY(branch_out(graph, 0, next_cost(graph), min_weight));
	while (graph->waiting.count)
		TRY(follow_branch(graph, walk, min_weight));
	return NULL;
}

uint64_t callgraph_min_weight(const struct callgraph *graph, double percent)
{
	uint64_t all = calltree_at(graph->tree, CALLTREE_ROOT)->total.weight;
	double weight = ceil((double)all * percent / 100);

	return weight < (double)all ? (uint64_t)weight : all;
}

void callgraph_deinit(struct callgraph *graph)
{
	vector_deinit(&graph->lines);
	vector_deinit(&graph->starts);
	vector_deinit(&graph->parts);
	vector_deinit(&graph->next);
	vector_deinit(&graph->waiting);
	vector_deinit(&graph->shares);
	vector_deinit(&graph->sharing);
}
