#include "report/rows.h"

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
	}
	return key;
}

static bool classify_functions(struct builder *builder, uint32_t keys)
{
	const struct functions *functions = &builder->tree->functions;

	builder->classes = calloc(functions->all.count + 1, sizeof(*builder->classes));
	if (!builder->classes)
		return false;
	for (size_t i = 0; i < functions->all.count; i++) {
		if (!keys_number(&builder->class_keys, class_key(&functions->all.items[i], keys),
				 &builder->classes[i]))
			return false;
	}
	return true;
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

	while (builder->path.count > depth)
		builder->on_path.items[builder->path.items[--builder->path.count]]--;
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

struct error *rows_build(struct rows *rows, const struct calltree *tree, uint32_t keys)
{
	CLEANUP(builder_deinit) struct builder builder = { rows, tree };
	uint32_t node = CALLTREE_ROOT, depth = 0, group = 0;

	TRY_ALLOC(classify_functions(&builder, keys));
	TRY_ALLOC(vector_extend(&rows->links, tree->nodes.count));
	while ((node = calltree_next(tree, node, &depth))) {
		if (calltree_is_function(tree, node))
			TRY_ALLOC(visit(&builder, group, node, depth - 2));
		else
			group = calltree_at(tree, node)->item;
	}
	return NULL;
}

static int compare_children(const void *left, const void *right)
{
	const struct row *a = left, *b = right;
	int order = COMPARE(b->children.weight, a->children.weight);

	if (!order)
		order = COMPARE(a->min_depth, b->min_depth);
	if (!order)
		order = strcmp(a->function->name, b->function->name);
	return order ? order : COMPARE(a->first_node, b->first_node);
}

static int compare_self(const void *left, const void *right)
{
	const struct row *a = left, *b = right;
	int order = COMPARE(b->self.weight, a->self.weight);

	return order ? order : compare_children(a, b);
}

void rows_sort_by_self(struct rows *rows)
{
	vector_sort(&rows->all, compare_self);
}

void rows_sort_by_children(struct rows *rows)
{
	vector_sort(&rows->all, compare_children);
}

void rows_deinit(struct rows *rows)
{
	vector_deinit(&rows->all);
	vector_deinit(&rows->links);
}
