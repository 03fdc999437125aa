#include "report/text_view.h"

#include <inttypes.h>

#include "core/text.h"
#include "report/overview.h"
#include "report/summary.h"
#include "report/text_chains.h"
#include "report/text_graph.h"
#include "report/text_table.h"

/* Each function of a deep stack has a row, so whole graphs would grow with the depth's square. */
#define ROWS_WITH_WHOLE_GRAPHS 100
#define MAX_LATER_DEPTH 256

static void add_head(const struct stage *summary_stage, struct buffer *text)
{
	const struct summary *summary = summary_of(summary_stage);
	CLEANUP(buffer_deinit) struct buffer explanation = { 0 };

	buffer_printf(text, "# Duration: %.3f s\n",
		      (double)summary_duration_ns(summary) / NS_PER_S);
	buffer_printf(text, "# Total Lost Samples: %" PRIu64 "\n", summary->losses[LOSS_SAMPLES]);
	summary_explain(summary_stage, &explanation);
	text->failed |= explanation.failed;
	for (size_t i = 0; i < explanation.size; i++) {
		if (!i || explanation.bytes[i - 1] == '\n')
			buffer_text(text, "# ");
		buffer_u8(text, explanation.bytes[i]);
	}
}

/* Scripts look for these lines in perf's reports, so they have perf's words. */
static void add_event_head(const struct profile_event *event, struct buffer *text)
{
	const struct unit_scale *scale = &unit_styles[event->unit].total;

	buffer_printf(text, "#\n# Samples: %" PRIu64 " of event '", event->cost.samples);
	text_escape(text, event->name);
	buffer_printf(text, "'\n# Event count (approx.): %" PRIu64, event->cost.weight);
	if (scale->size > 1)
		buffer_printf(text, " (%.3f%s)", (double)event->cost.weight / (double)scale->size,
			      scale->suffix);
	buffer_text(text, "\n#\n");
}

static struct cost row_cost(const struct view_options *options, const struct row *row)
{
	return options->children ? row->children : row->self;
}

static size_t count_shown_rows(const struct view_options *options, const struct rows *rows,
			       struct cost all)
{
	size_t count = 0;

	for (; count < rows->all.count; count++) {
		struct cost cost = row_cost(options, &rows->all.items[count]);

		if (!cost.samples || cost_percent(cost, all) < options->percent_limit)
			break;
	}
	return count;
}

static enum callgraph_walk choose_walk(const struct view_options *options)
{
	if (options->graph.order == GRAPH_ORDER_CALLEE)
		return CALLGRAPH_CALLERS;
	if (options->children)
		return CALLGRAPH_CALLEES;
	return options->graph.order == GRAPH_ORDER_CALLER ? CALLGRAPH_FROM_ROOT : CALLGRAPH_CALLERS;
}

/*
 * With the children column a graph starts where stacks first enter the row, so that recursion
 * counts once. Without it, and for the callers of a whole thread, it starts where they end.
 */
static bool start_graph(struct callgraph *graph, const struct view_options *options,
			const struct rows *rows, const struct row *row)
{
	bool is_thread = !(sort_order_mask(&options->order) & SORT_FRAME_KEYS);
	bool at_leaves =
		!options->children || (is_thread && choose_walk(options) == CALLGRAPH_CALLERS);

	for (uint32_t node = row->first_node; node; node = rows->links.items[node].next_node) {
		const struct calltree_node *costs = calltree_at(graph->tree, node);
		bool starts =
			at_leaves ? costs->self.samples > 0 : rows->links.items[node].is_outermost;

		if (starts &&
		    !callgraph_add_start(graph, node, at_leaves ? costs->self : costs->total))
			return false;
	}
	return true;
}

static struct error *write_graph(struct callgraph *graph, const struct view_options *options,
				 const struct rows *rows, const struct row *row,
				 struct output *output)
{
	uint64_t min_weight = callgraph_min_weight(graph, options->graph.min_percent);

	if (options->graph.hidden || row_cost(options, row).weight < min_weight)
		return NULL;
	TRY_ALLOC(start_graph(graph, options, rows, row));
	TRY(callgraph_lay_out(graph, choose_walk(options), min_weight));
	if (options->graph.shape != GRAPH_TREE)
		return text_chains_write(graph, &options->graph, output);
	return graph->lines.count ? text_graph_write(graph, &options->graph, output) : NULL;
}

static struct error *write_rows(const struct view *view, const struct profile_event *event,
				struct output *output)
{
	const struct view_options *options = view->options;
	CLEANUP(calltree_deinit) struct calltree tree = { 0 };
	CLEANUP(rows_deinit) struct rows rows = { .symbols = options->symbols };
	CLEANUP(callgraph_deinit) struct callgraph graph = { .tree = &tree };
	struct calltree_options shape = {
		.group_by = sort_order_mask(&options->order),
		.identity = view_shows_lines(options) ? FUNCTIONS_BY_LINE : FUNCTIONS_BY_SYMBOL,
		.no_inline = options->no_inline,
	};
	struct text_table table;
	size_t shown;

	TRY(calltree_build(&tree, view->profile, event, &shape));
	TRY(rows_build(&rows, &tree, shape.group_by));
	if (options->children)
		rows_sort_by_children(&rows);
	else
		rows_sort_by_self(&rows);
	shown = count_shown_rows(options, &rows, event->cost);
	if (options->symbols && !shown)
		notes_add(view->notes, "no row of %s is of a function that --symbols names",
			  event->name);
	rows_sort_by_columns(&rows, shown, &options->ranking);
	table = text_table_fit(options, event->cost, &rows, shown, &output->pending);
	if (!options->quiet)
		text_table_add_heading(&table, &output->pending);
	for (size_t i = 0; i < shown; i++) {
		text_table_add_row(&table, &rows.all.items[i], &output->pending);
		graph.max_depth = i < ROWS_WITH_WHOLE_GRAPHS ? 0 : MAX_LATER_DEPTH;
		TRY(write_graph(&graph, options, &rows, &rows.all.items[i], output));
		TRY(output_spill(output));
	}
	return NULL;
}

struct error *text_view_write(const struct view *view, struct output *output)
{
	bool overview = view->options->overview, has_samples = false;
	bool has_comments = !view->options->quiet;

	buffer_text(&output->pending, view->preamble ?: "");
	if (has_comments)
		add_head(view->summary, &output->pending);
	vector_for_each(event, &view->profile->events) {
		if (!event->cost.samples)
			continue;
		has_samples = true;
		if (has_comments)
			add_event_head(event, &output->pending);
		TRY(overview ? overview_write(view, event, output)
			     : write_rows(view, event, output));
	}
	if (!has_samples && has_comments)
		buffer_text(&output->pending, "#\n# There are no samples.\n");
	else if (overview)
		buffer_text(&output->pending,
			    "#\n# For every function, add --children (with its callees) or "
			    "--no-children (with its callers).\n");
	return NULL;
}
