#include "report/view.h"

struct columns view_cost_columns(const struct view_options *options)
{
	struct columns columns = { 0 };

	if (options->children)
		columns_add(&columns, COLUMN_CHILDREN);
	columns_add(&columns, COLUMN_SELF);
	if (options->show_samples)
		columns_add(&columns, COLUMN_SAMPLES);
	if (options->show_period)
		columns_add(&columns, COLUMN_PERIOD);
	return columns;
}

struct error *view_choose_columns(struct view_options *options, const char *list, bool is_sorted)
{
	struct columns *columns = &options->columns;

	if (*list == '+') {
		*columns = view_cost_columns(options);
		TRY(columns_parse(columns, list + 1));
		columns_add_keys(columns, &options->order);
	} else {
		TRY(columns_parse(columns, list));
		if (is_sorted) {
			columns_add_keys(columns, &options->order);
			columns_add_keys(&options->ranking, &options->order);
		}
		TRY(columns_parse(&options->ranking, list));
		if (options->show_samples)
			columns_add(columns, COLUMN_SAMPLES);
		if (options->show_period)
			columns_add(columns, COLUMN_PERIOD);
	}
	options->children = columns_have(columns, COLUMN_CHILDREN);
	options->order = columns_keys(columns);
	return NULL;
}

bool view_shows_lines(const struct view_options *options)
{
	return options->graph.by_line || (sort_order_mask(&options->order) & SORT_SOURCE_KEYS);
}

struct calltree_options view_tree_options(const struct view_options *options)
{
	return (struct calltree_options){
		.group_by = sort_order_mask(&options->order),
		.identity = view_shows_lines(options) ? FUNCTIONS_BY_LINE : FUNCTIONS_BY_SYMBOL,
		.no_inline = options->no_inline,
	};
}

enum callgraph_walk view_graph_walk(const struct view_options *options)
{
	if (options->graph.order == GRAPH_ORDER_CALLEE)
		return CALLGRAPH_CALLERS;
	if (options->children)
		return CALLGRAPH_CALLEES;
	return options->graph.order == GRAPH_ORDER_CALLER ? CALLGRAPH_FROM_ROOT : CALLGRAPH_CALLERS;
}

const struct profile_event *view_only_event(const struct view *view)
{
	static const struct profile_event none = { .name = "samples" };
	const struct profile_event *chosen = NULL;

	vector_for_each(event, &view->profile->events) {
		if (!event->cost.samples)
			continue;
		if (chosen) {
			notes_add(view->notes,
				  "this format holds one event, here %s; choose another with, say, "
				  "--event %s",
				  chosen->name, event->name);
			break;
		}
		chosen = event;
	}
	if (!chosen)
		notes_add(view->notes, "there are no samples");
	return chosen ?: &none;
}

struct error *view_named_tree(const struct view *view, const struct profile_event *event,
			      uint32_t group_by, struct calltree *tree)
{
	struct calltree_options options = {
		.group_by = group_by,
		.identity = view->options->addresses ? FUNCTIONS_BY_ADDRESS : FUNCTIONS_BY_NAME,
		.no_inline = view->options->no_inline,
		.mark_broken = true,
	};

	/* Two builds of a program often have two names, and so have their threads. */
	if (view->after) {
		options.identity = FUNCTIONS_BY_STABLE_NAME;
		options.group_by = 0;
	}
	TRY(calltree_build(tree, view->profile, event, &options));
	return calltree_sort_by_name(tree);
}
