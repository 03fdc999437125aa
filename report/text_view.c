/* The report as text: a head, then for each event its overview, or its rows with their graphs. */
#include <inttypes.h>

#include "core/text.h"
#include "report/summary.h"
#include "report/text_table.h"
#include "report/view_format.h"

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

static struct error *write_graph(struct callgraph *graph, const struct view_options *options,
				 const struct rows *rows, const struct row *row,
				 struct output *output)
{
	uint64_t min_weight = callgraph_min_weight(graph, options->graph.min_percent);

	if (options->graph.hidden || rows_cost(rows, row).weight < min_weight)
		return NULL;
	TRY(rows_lay_out_graph(rows, row, view_graph_walk(options), min_weight, graph));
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
	struct calltree_options shape = view_tree_options(options);
	struct text_table table;
	size_t shown;

	TRY(calltree_build(&tree, view->profile, event, &shape));
	TRY(rows_build(&rows, &tree, shape.group_by));
	rows_sort(&rows, options->children);
	shown = rows_count_from(&rows, options->percent_limit, event->cost);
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
