#include "cli/browser/outline.h"

#include <ctype.h>

#include "report/text_table.h"

/* Branches under this part of their row are not followed, which bounds the cost of opening it. */
#define FINEST_PART 10000

/* What the lines below a line of a graph inherit from it. */
struct ancestor {
	uint64_t id;
	uint32_t level;
	enum expansion fold;
};

struct lister {
	struct outline *outline;
	struct callgraph graph;
	VECTOR(struct ancestor) ancestors; /* by depth */
	struct buffer name;
};

static void lister_deinit(struct lister *lister)
{
	callgraph_deinit(&lister->graph);
	vector_deinit(&lister->ancestors);
	buffer_deinit(&lister->name);
}

static void forget_tree(struct outline *outline)
{
	vector_deinit(&outline->part.stacks);
	calltree_deinit(&outline->tree);
	rows_deinit(&outline->rows);
}

static bool is_in_part(const struct outline *outline, const struct profile_stack *stack)
{
	return profile_event_of(outline->profile, stack) == outline->event &&
	       (!outline->has_thread ||
		profile_context_of(outline->profile, stack)->tid == outline->tid);
}

static bool choose_stacks(struct outline *outline)
{
	const struct profile *profile = outline->profile;

	outline->part = *profile;
	memset(&outline->part.stacks, 0, sizeof(outline->part.stacks));
	outline->cost = (struct cost){ 0 };
	outline->whole_stacks = 0;
	outline->thread_name = "";
	vector_for_each(stack, &profile->stacks) {
		const struct profile_context *context = profile_context_of(profile, stack);

		if (!is_in_part(outline, stack))
			continue;
		if (!vector_push(&outline->part.stacks, *stack))
			return false;
		cost_add(&outline->cost, stack->cost);
		outline->whole_stacks += stack_end_is_whole(context->end) ? stack->cost.samples : 0;
		outline->thread_name = context->comm;
	}
	return true;
}

struct error *outline_build(struct outline *outline)
{
	struct calltree_options shape = view_tree_options(&outline->options);

	shape.group_by |= outline->module_path ? BIT(SORT_DSO) : 0;
	shape.fold_recursion = true;
	shape.mark_broken = shape.group_by & BIT(SORT_SYMBOL);
	forget_tree(outline);
	TRY_ALLOC(choose_stacks(outline));
	TRY(calltree_build(&outline->tree, &outline->part, NULL, &shape));
	outline->rows.symbols = outline->options.symbols;
	TRY(rows_build(&outline->rows, &outline->tree, shape.group_by));
	rows_sort(&outline->rows, outline->options.children);
	return outline_list(outline);
}

static uint64_t hash_name(uint64_t seed, const struct buffer *name)
{
	return hash_pair(seed, hash_bytes(name->bytes, name->size));
}

static uint64_t symbol_start(const struct function *function)
{
	return function->symbol ? function->symbol->start : 0;
}

/* The start tells apart functions of one name. */
static uint64_t id_of_line(struct lister *lister, uint64_t parent, const struct function *function)
{
	lister->name.size = 0;
	text_table_add_function(function, &lister->name);
	return hash_name(hash_pair(parent, symbol_start(function)), &lister->name);
}

static enum expansion fold_of(const struct outline *outline, uint64_t id, bool is_all_open)
{
	return map_get_number(&outline->folds, id) ?: is_all_open ? FOLD_ALL_OPEN : FOLD_CLOSED;
}

static uint64_t least_weight(const struct lister *lister, const struct outline_entry *head)
{
	const struct outline *outline = lister->outline;
	const struct view_options *options = &outline->options;
	double percent = options->percent_limit;

	/* The default limit only keeps a graph short, which folding does unless all is open. */
	if (outline->is_all_open || options->graph.min_percent != GRAPH_STYLE_DEFAULT.min_percent)
		percent = MAX(percent, options->graph.min_percent);
	return MAX(callgraph_min_weight(&lister->graph, percent),
		   rows_cost(&outline->rows, head->row).weight / FINEST_PART);
}

static bool list_line(struct lister *lister, const struct outline_entry *head,
		      const struct callgraph_line *line, bool has_more)
{
	struct outline *outline = lister->outline;
	struct ancestor *parent = &lister->ancestors.items[line->depth], *own = parent + 1;
	struct outline_entry entry = {
		.row = head->row,
		.function = line->function,
		.level = parent->level + 1,
		.total = line->cost,
		.self = line->self,
		.whole = outline->options.graph.relative ? line->parent : outline->cost,
	};
	bool is_alone = line->is_first && line->is_last;

	*own = *parent;
	if (parent->fold == FOLD_CLOSED)
		return true;
	own->id = entry.id = id_of_line(lister, parent->id, line->function);
	if (is_alone && !line->depth && (outline->rows.keys & BIT(SORT_SYMBOL)) &&
	    line->function->name == head->function->name)
		return true;
	if (!is_alone && has_more) {
		own->fold = entry.fold = fold_of(outline, entry.id, parent->fold == FOLD_ALL_OPEN);
		own->level = entry.level;
	}
	return vector_push(&outline->entries, entry);
}

static struct error *list_graph(struct lister *lister, const struct outline_entry *head)
{
	struct callgraph *graph = &lister->graph;

	TRY(rows_lay_out_graph(&lister->outline->rows, head->row, lister->outline->walk,
			       least_weight(lister, head), graph));
	TRY_ALLOC(vector_extend(&lister->ancestors, 1));
	lister->ancestors.items[0] = (struct ancestor){ head->id, 0, head->fold };
	vector_for_each(line, &graph->lines) {
		bool has_more = line + 1 < graph->lines.items + graph->lines.count &&
				line[1].depth > line->depth;

		TRY_ALLOC(vector_extend(&lister->ancestors, (size_t)line->depth + 2));
		TRY_ALLOC(list_line(lister, head, line, has_more));
	}
	return NULL;
}

/* The case of letters counts only if @wanted has a capital. */
static bool contains(const char *text, const char *wanted)
{
	for (const char *letter = wanted; *letter; letter++) {
		if (isupper((unsigned char)*letter))
			return strstr(text, wanted);
	}
	return strcasestr(text, wanted);
}

/* A search looks at the functions' names, or at all columns if the rows are not of functions. */
static bool is_wanted(struct lister *lister, const struct row *row, uint64_t *id)
{
	struct outline *outline = lister->outline;
	const struct sort_order *order = &outline->options.order;
	const struct module *module = row->function->module;
	bool by_symbol = outline->rows.keys & BIT(SORT_SYMBOL);

	if (outline->module_path && (!module || strcmp(module->path, outline->module_path) != 0))
		return false;
	lister->name.size = 0;
	for (size_t i = 0; i < order->count; i++) {
		text_table_add_cell(row, order->keys[i], &lister->name);
		buffer_u8(&lister->name, ' ');
	}
	*id = hash_name(by_symbol ? symbol_start(row->function) : 0, &lister->name);
	return contains(by_symbol ? row->function->name : buffer_string(&lister->name),
			buffer_string(&outline->search));
}

static struct error *list_row(struct lister *lister, const struct row *row)
{
	struct outline *outline = lister->outline;
	const struct graph_style *style = &outline->options.graph;
	double percent = cost_percent(rows_cost(&outline->rows, row), outline->cost);
	bool is_all_open = outline->is_all_open && percent >= style->min_percent;
	struct outline_entry entry = { .row = row,
				       .function = row->function,
				       .total = row->children,
				       .self = row->self,
				       .whole = outline->cost };

	if (!is_wanted(lister, row, &entry.id))
		return NULL;
	entry.fold = style->hidden ? FOLD_NONE : fold_of(outline, entry.id, is_all_open);
	TRY_ALLOC(vector_push(&outline->entries, entry));
	return entry.fold >= FOLD_OPEN ? list_graph(lister, &entry) : NULL;
}

struct error *outline_list(struct outline *outline)
{
	CLEANUP(lister_deinit) struct lister lister = { outline, { .tree = &outline->tree } };
	struct rows *rows = &outline->rows;
	size_t shown;

	if (rows->by_children != outline->options.children)
		rows_sort(rows, outline->options.children);
	shown = rows_count_from(rows, outline->options.percent_limit, outline->cost);
	outline->entries.count = 0;
	for (size_t i = 0; i < shown; i++)
		TRY(list_row(&lister, &rows->all.items[i]));
	TRY_ALLOC(!lister.name.failed && !outline->search.failed);
	return NULL;
}

struct error *outline_fold(struct outline *outline, size_t entry, enum expansion fold)
{
	const struct outline_entry *entries = outline->entries.items;

	TRY_ALLOC(map_set_number(&outline->folds, entries[entry].id, fold));
	for (size_t i = entry + 1; fold == FOLD_ALL_OPEN && i < outline->entries.count &&
				   entries[i].level > entries[entry].level;
	     i++)
		map_remove(&outline->folds, entries[i].id);
	return outline_list(outline);
}

size_t outline_find(const struct outline *outline, uint64_t id)
{
	vector_for_each(entry, &outline->entries) {
		if (entry->id == id)
			return entry - outline->entries.items;
	}
	return OUTLINE_NO_ENTRY;
}

size_t outline_head_of(const struct outline *outline, size_t entry)
{
	const struct outline_entry *entries = outline->entries.items;
	uint32_t level = entries[entry].level;

	if (entries[entry].fold != FOLD_NONE || !level)
		return entry;
	while (entries[entry].level >= level)
		entry--;
	return entry;
}

size_t outline_row_of(const struct outline *outline, size_t entry)
{
	const struct outline_entry *from = &outline->entries.items[entry];

	vector_for_each(each, &outline->entries) {
		if (!each->level && each->row->context == from->row->context &&
		    each->function->name == from->function->name &&
		    each->function->symbol == from->function->symbol)
			return each - outline->entries.items;
	}
	return OUTLINE_NO_ENTRY;
}

/* By node: whether it is of @row, or below one that is. */
static bool *mark_nodes(const struct outline *outline, const struct row *row)
{
	const struct calltree *tree = &outline->tree;
	bool *marks = calloc(tree->nodes.count, sizeof(*marks));

	if (!marks)
		return NULL;
	for (uint32_t node = row->first_node; node;
	     node = outline->rows.links.items[node].next_node)
		marks[node] = true;
	for (uint32_t node = 1; node < tree->nodes.count; node++)
		marks[node] |= marks[calltree_at(tree, node)->parent];
	return marks;
}

static int compare_threads(const void *left, const void *right)
{
	const struct outline_thread *a = left, *b = right;

	return COMPARE(b->cost.weight, a->cost.weight) ?: COMPARE(a->context->tid, b->context->tid);
}

struct error *outline_list_threads(const struct outline *outline, const struct row *row,
				   outline_threads *threads)
{
	const struct profile *profile = row ? &outline->part : outline->profile;
	OWNED(free) bool *marks = row ? mark_nodes(outline, row) : NULL;
	CLEANUP(map_deinit) struct map numbers = { 0 };

	TRY_ALLOC(marks || !row);
	for (size_t i = 0; i < profile->stacks.count; i++) {
		const struct profile_stack *stack = &profile->stacks.items[i];
		const struct profile_context *context = profile_context_of(profile, stack);
		uint64_t number = map_get_number(&numbers, context->tid);

		if (profile_event_of(profile, stack) != outline->event ||
		    (marks && !marks[outline->tree.places.items[i].leaf]))
			continue;
		if (!number) {
			number = threads->count + 1;
			TRY_ALLOC(vector_extend(threads, number) &&
				  map_set_number(&numbers, context->tid, number));
		}
		threads->items[number - 1].context = context;
		cost_add(&threads->items[number - 1].cost, stack->cost);
	}
	vector_sort(threads, compare_threads);
	return NULL;
}

struct error *outline_list_lengths(const struct outline *outline, const struct row *row,
				   histogram_lengths *lengths)
{
	const struct profile *profile = outline->profile;
	const struct calltree_place *place = outline->tree.places.items;
	OWNED(free) bool *marks = mark_nodes(outline, row);
	OWNED(free) bool *holds_row = calloc(profile->stacks.count + 1, sizeof(*holds_row));

	TRY_ALLOC(marks && holds_row);
	/* The tree has a place for each stack of the part, in the same order. */
	for (size_t i = 0; i < profile->stacks.count; i++)
		holds_row[i] =
			is_in_part(outline, &profile->stacks.items[i]) && marks[place++->leaf];
	vector_for_each(length, &profile->lengths) {
		if (holds_row[length->stack])
			TRY_ALLOC(vector_push(lengths, *length));
	}
	return NULL;
}

void outline_deinit(struct outline *outline)
{
	forget_tree(outline);
	free(outline->module_path);
	buffer_deinit(&outline->search);
	vector_deinit(&outline->entries);
	map_deinit(&outline->folds);
}
