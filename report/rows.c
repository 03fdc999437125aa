#include "report/rows.h"

#include "core/text.h"

/* The class, and the row, of a function that is not among the chosen symbols. */
#define LEFT_OUT UINT32_MAX

struct builder {
	struct rows *rows;
	const struct calltree *tree;
	struct keys class_keys;
	uint32_t *classes;	  /* by function: equal for those that the keys do not tell apart */
	struct map index;	  /* from a group and a class to the row's index plus one */
	VECTOR(uint32_t) path;	  /* the rows of the functions above the node being visited */
	VECTOR(uint32_t) on_path; /* by row: how often it is in @path */
};

static void builder_deinit(struct builder *builder)
{
	keys_deinit(&builder->class_keys);
	free(builder->classes);
	map_deinit(&builder->index);
	vector_deinit(&builder->path);
	vector_deinit(&builder->on_path);
}

static struct key class_key(const struct function *function, uint32_t keys)
{
	struct key key = { 0 };

	if ((keys & BIT(SORT_DSO)) && function->module)
		key.words[0] = (uintptr_t)function->module->path;
	if (keys & BIT(SORT_SYMBOL))
		key.words[1] =
			function->symbol ? (uintptr_t)function->symbol : (uintptr_t)function->name;
	if (keys & BIT(SORT_SRCLINE)) {
		key.words[2] = (uintptr_t)(function->file ? function->file : function->name);
		key.words[3] = function->line;
	} else if (keys & BIT(SORT_SRCFILE)) {
		key.words[2] = (uintptr_t)function->file;
	}
	return key;
}

static struct error *classify_functions(struct builder *builder)
{
	const struct functions *functions = &builder->tree->functions;
	const char *symbols = builder->rows->symbols;

	builder->classes = calloc(functions->all.count + 1, sizeof(*builder->classes));
	TRY_ALLOC(builder->classes);
	for (size_t i = 0; i < functions->all.count; i++) {
		const struct function *function = &functions->all.items[i];

		if (symbols && !text_list_has(symbols, function->name, strlen(function->name)))
			builder->classes[i] = LEFT_OUT;
		else
			TRY_ALLOC(keys_number(&builder->class_keys,
					      class_key(function, builder->rows->keys),
					      &builder->classes[i]));
	}
	return NULL;
}

static bool find_row(struct builder *builder, uint32_t group, uint32_t function, uint32_t *index)
{
	struct rows *rows = builder->rows;
	uint64_t key = map_key(group, builder->classes[function]);
	uint64_t number = map_get_number(&builder->index, key);
	struct row fresh = {
		.context = builder->tree->groups.items[group],
		.function = &builder->tree->functions.all.items[function],
		.min_depth = UINT32_MAX,
	};

	*index = number ? number - 1 : rows->all.count;
	return number || (vector_push(&rows->all, fresh) && vector_push(&builder->on_path, 0) &&
			  map_set_number(&builder->index, key, rows->all.count));
}

/* @depth is the number of functions above @node. */
static bool visit(struct builder *builder, uint32_t group, uint32_t node, uint32_t depth)
{
	const struct calltree_node *costs = calltree_at(builder->tree, node);
	struct row_link *link = &builder->rows->links.items[node];
	struct row *row;
	uint32_t index;

	while (builder->path.count > depth) {
		index = builder->path.items[--builder->path.count];
		if (index != LEFT_OUT)
			builder->on_path.items[index]--;
	}
	if (builder->classes[costs->item] == LEFT_OUT)
		return vector_push(&builder->path, LEFT_OUT);
	if (!find_row(builder, group, costs->item, &index) || !vector_push(&builder->path, index))
		return false;
	row = &builder->rows->all.items[index];
	link->is_outermost = builder->on_path.items[index]++ == 0;
	link->next_node = row->first_node;
	row->first_node = node;
	row->min_depth = MIN(row->min_depth, depth);
	cost_add(&row->self, costs->self);
	if (link->is_outermost)
		cost_add(&row->children, costs->total);
	return true;
}

static bool has_locks_of_several_processes(const struct rows *rows)
{
	const struct profile_context *first = NULL;

	vector_for_each(row, &rows->all) {
		if (!row->context->lock_number)
			continue;
		first = first ?: row->context;
		if (row->context->pid != first->pid)
			return true;
	}
	return false;
}

struct error *rows_build(struct rows *rows, const struct calltree *tree, uint32_t keys)
{
	CLEANUP(builder_deinit) struct builder builder = { rows, tree };
	uint32_t node = CALLTREE_ROOT, depth = 0, group = 0;

	rows->keys = keys;
	TRY(classify_functions(&builder));
	TRY_ALLOC(vector_extend(&rows->links, tree->nodes.count));
	while ((node = calltree_next(tree, node, &depth))) {
		if (calltree_is_function(tree, node))
			TRY_ALLOC(visit(&builder, group, node, depth - 2));
		else
			group = calltree_at(tree, node)->item;
	}
	if (!(keys & BIT(SORT_PID)) && has_locks_of_several_processes(rows)) {
		vector_for_each(row, &rows->all)
			row->shows_lock_pid = row->context->lock_number;
	}
	return NULL;
}

static int compare_children(const void *left, const void *right)
{
	const struct row *a = left, *b = right;
	int order = COMPARE(b->children.weight, a->children.weight);

	order = order ?: COMPARE(a->min_depth, b->min_depth);
	order = order ?: strcmp(a->function->name, b->function->name);
	return order ?: COMPARE(a->first_node, b->first_node);
}

static int compare_self(const void *left, const void *right)
{
	const struct row *a = left, *b = right;

	return COMPARE(b->self.weight, a->self.weight) ?: compare_children(a, b);
}

void rows_sort(struct rows *rows, bool by_children)
{
	rows->by_children = by_children;
	vector_sort(&rows->all, by_children ? compare_children : compare_self);
}

size_t rows_count_from(const struct rows *rows, double percent, struct cost all)
{
	vector_for_each(row, &rows->all) {
		struct cost cost = rows_cost(rows, row);

		if (!cost.samples || cost_percent(cost, all) < percent)
			return row - rows->all.items;
	}
	return rows->all.count;
}

/*
 * A graph starts where stacks first enter the row, so that recursion counts once. The callers of a
 * row's own cost, and those of a whole thread, start where the stacks end instead.
 */
struct error *rows_lay_out_graph(const struct rows *rows, const struct row *row,
				 enum callgraph_walk walk, uint64_t min_weight,
				 struct callgraph *graph)
{
	bool is_thread = !(rows->keys & SORT_FRAME_KEYS);
	bool at_leaves = walk != CALLGRAPH_CALLEES && (!rows->by_children || is_thread);

	for (uint32_t node = row->first_node; node; node = rows->links.items[node].next_node) {
		const struct calltree_node *costs = calltree_at(graph->tree, node);

		if (at_leaves ? costs->self.samples > 0 : rows->links.items[node].is_outermost)
			TRY_ALLOC(callgraph_add_start(graph, node,
						      at_leaves ? costs->self : costs->total));
	}
	return callgraph_lay_out(graph, walk, min_weight);
}

static int compare_file_names(const char *a, const char *b)
{
	return strcmp(text_basename(a ?: ""), text_basename(b ?: ""));
}

static const char *module_path(const struct row *row)
{
	return row->function->module ? row->function->module->path : NULL;
}

static int compare_locks(const struct profile_context *a, const struct profile_context *b)
{
	int order = strcmp(symbol_label(a->lock.symbol) ?: "", symbol_label(b->lock.symbol) ?: "");

	return order ?: COMPARE(a->lock.address, b->lock.address);
}

static int compare_cells(const struct row *a, const struct row *b, unsigned column)
{
	switch (column) {
	case SORT_COMM:
		return strcmp(a->context->comm, b->context->comm);
	case SORT_PID:
		return COMPARE(a->context->pid, b->context->pid);
	case SORT_TID:
		return COMPARE(a->context->tid, b->context->tid);
	case SORT_CGROUP:
		return strcmp(a->context->cgroup ?: "", b->context->cgroup ?: "");
	case SORT_CPU:
		return COMPARE(a->context->cpu, b->context->cpu);
	case SORT_LOCK:
		return compare_locks(a->context, b->context);
	case SORT_DSO:
		return compare_file_names(module_path(a), module_path(b));
	case SORT_SYMBOL:
		return strcmp(a->function->name, b->function->name);
	case SORT_SRCLINE:
		return compare_file_names(a->function->file, b->function->file)
			       ?: COMPARE(a->function->line, b->function->line);
	case SORT_SRCFILE:
		return compare_file_names(a->function->file, b->function->file);
	case COLUMN_CHILDREN:
		return COMPARE(b->children.weight, a->children.weight);
	case COLUMN_SAMPLES:
		return COMPARE(b->self.samples, a->self.samples);
	default:
		return COMPARE(b->self.weight, a->self.weight);
	}
}

static int compare_columns(const void *a, const void *b, void *context)
{
	const struct columns *columns = context;
	int order = 0;

	for (size_t i = 0; i < columns->count && !order; i++)
		order = compare_cells(a, b, columns->items[i]);
	return order ?: compare_self(a, b);
}

void rows_sort_by_columns(struct rows *rows, size_t count, const struct columns *columns)
{
	if (count && columns->count)
		qsort_r(rows->all.items, count, sizeof(struct row), compare_columns,
			(void *)columns);
}

void rows_deinit(struct rows *rows)
{
	vector_deinit(&rows->all);
	vector_deinit(&rows->links);
}
