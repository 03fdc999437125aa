/* The default report, cut to a screen or two: the hottest functions, then one call tree. */
#include "report/text_table.h"

#define MAX_ROWS 15
#define MAX_TREE_LINES 60

/* The least to show, however few lines the screen has. */
#define MIN_ROWS 5
#define MIN_TREE_LINES 20

/* The head, the titles, the foot and the shell's prompts. */
#define OTHER_LINES 22

/* A run of calls without a fork that is cut short keeps this many lines at each end. */
#define RUN_HEAD 1
#define RUN_TAIL 2

struct detail {
	double min_percent;
	bool cut_runs;
};

/* The tree is drawn in the first of these that fits. Above 50% it can have no fork. */
static const struct detail details[] = {
	{ 0.5, false }, { 1, false }, { 2, false }, { 3, false }, { 5, false },
	{ 2, true },	{ 3, true },  { 4, true },  { 5, true },  { 7, true },
	{ 10, true },	{ 15, true }, { 20, true }, { 30, true }, { 51, true },
};

struct drawing {
	const struct text_table *table;
	const struct callgraph *graph;
	const struct detail *detail;
	struct buffer text;
	size_t line_count, most_lines;
	struct buffer prefix;	     /* the vertical lines of the forks above the current line */
	VECTOR(size_t) prefix_sizes; /* by depth */
};

static void drawing_deinit(struct drawing *drawing)
{
	buffer_deinit(&drawing->text);
	buffer_deinit(&drawing->prefix);
	vector_deinit(&drawing->prefix_sizes);
}

static bool is_only_child(const struct callgraph_line *line)
{
	return line->depth && line->is_first && line->is_last;
}

/* How many lines from @first on are each the only callee shown, with no notable cost between. */
static size_t run_length(const struct drawing *drawing, size_t first)
{
	const struct callgraph_line *lines = drawing->graph->lines.items;
	uint64_t notable = callgraph_min_weight(drawing->graph, drawing->detail->min_percent);
	size_t end = first + 1;

	while (end < drawing->graph->lines.count && is_only_child(&lines[end]) &&
	       lines[end - 1].self.weight < notable)
		end++;
	return end - first;
}

static void start_line(struct drawing *drawing)
{
	buffer_text(&drawing->text, "  ");
	buffer_add(&drawing->text, drawing->prefix.bytes, drawing->prefix.size);
	drawing->line_count++;
}

static void draw_line(struct drawing *drawing, const struct callgraph_line *line)
{
	text_table_add_costs(drawing->table, line->cost, line->self, &drawing->text);
	start_line(drawing);
	if (!line->is_first || !line->is_last) {
		buffer_text(&drawing->text, line->is_last ? "`- " : "|- ");
		buffer_text(&drawing->prefix, line->is_last ? "   " : "|  ");
	}
	text_table_add_function(line->function, &drawing->text);
	buffer_u8(&drawing->text, '\n');
}

static void draw_gap(struct drawing *drawing, size_t count)
{
	size_t start = drawing->text.size;

	/* Blanks as wide as the figures are. */
	text_table_add_cost_titles(drawing->table, &drawing->text);
	for (size_t i = start; i < drawing->text.size; i++)
		drawing->text.bytes[i] = ' ';
	start_line(drawing);
	buffer_printf(&drawing->text, "... %zu more\n", count);
}

static bool draw_run(struct drawing *drawing, const struct callgraph_line *run, size_t length)
{
	bool is_cut = drawing->detail->cut_runs && length > RUN_HEAD + 1 + RUN_TAIL;
	size_t callee_depth = run->depth + length;

	if (!vector_extend(&drawing->prefix_sizes, callee_depth + 1))
		return false;
	drawing->prefix.size = drawing->prefix_sizes.items[run->depth];
	for (size_t i = 0; i < length; i++) {
		if (!is_cut || i < RUN_HEAD || i >= length - RUN_TAIL)
			draw_line(drawing, &run[i]);
		else if (i == RUN_HEAD)
			draw_gap(drawing, length - RUN_HEAD - RUN_TAIL);
	}
	drawing->prefix_sizes.items[callee_depth] = drawing->prefix.size;
	return !drawing->text.failed && !drawing->prefix.failed;
}

/* Stops early once the drawing is too long. */
static struct error *draw_tree(struct drawing *drawing)
{
	const struct callgraph *graph = drawing->graph;

	drawing->text.size = 0;
	drawing->line_count = 0;
	for (size_t i = 0; i < graph->lines.count && drawing->line_count <= drawing->most_lines;) {
		size_t length = run_length(drawing, i);

		TRY_ALLOC(draw_run(drawing, &graph->lines.items[i], length));
		i += length;
	}
	return NULL;
}

static struct error *start_at_outermost(struct callgraph *graph)
{
	const struct calltree *tree = graph->tree;

	for (uint32_t group = calltree_at(tree, CALLTREE_ROOT)->first_child; group;
	     group = calltree_at(tree, group)->next_sibling) {
		for (uint32_t node = calltree_at(tree, group)->first_child; node;
		     node = calltree_at(tree, node)->next_sibling)
			TRY_ALLOC(callgraph_add_start(graph, node, calltree_at(tree, node)->total));
	}
	return NULL;
}

static struct error *add_tree(const struct calltree *tree, const struct text_table *table,
			      size_t most_lines, struct buffer *text)
{
	CLEANUP(callgraph_deinit) struct callgraph graph = { .tree = tree };
	CLEANUP(drawing_deinit) struct drawing drawing = { .table = table, .graph = &graph };

	drawing.most_lines = most_lines;
	for (size_t i = 0; i < ARRAY_SIZE(details); i++) {
		drawing.detail = &details[i];
		TRY(start_at_outermost(&graph));
		TRY(callgraph_lay_out(&graph, CALLGRAPH_CALLEES,
				      callgraph_min_weight(&graph, details[i].min_percent)));
		TRY(draw_tree(&drawing));
		if (drawing.line_count <= most_lines)
			break;
	}
	buffer_printf(text, "#\n# Call tree, callers first, down to %g%%\n#\n",
		      drawing.detail->min_percent);
	text_table_add_cost_titles(table, text);
	buffer_text(text, "  Symbol\n");
	buffer_add(text, drawing.text.bytes, drawing.text.size);
	return NULL;
}

/* The lines that the rows and the tree share. */
static size_t room_of(const struct view_options *options)
{
	if (!options->screen_height)
		return MAX_ROWS + MAX_TREE_LINES;
	return MAX(options->screen_height, OTHER_LINES + MIN_ROWS + MIN_TREE_LINES) - OTHER_LINES;
}

struct error *overview_write(const struct view *view, const struct profile_event *event,
			     struct output *output)
{
	CLEANUP(calltree_deinit) struct calltree tree = { 0 };
	CLEANUP(rows_deinit) struct rows rows = { 0 };
	struct buffer *text = &output->pending;
	struct calltree_options options = view_tree_options(view->options);
	struct text_table table;
	size_t count, shown, room = room_of(view->options);

	options.fold_recursion = options.mark_broken = true;
	TRY(calltree_build(&tree, view->profile, event, &options));
	TRY(rows_build(&rows, &tree, options.group_by));
	rows_sort(&rows, false);
	count = rows_count_from(&rows, 0, event->cost);
	shown = MIN(count, MAX_ROWS);
	shown = MIN(shown, room * MIN_ROWS / (MIN_ROWS + MIN_TREE_LINES));
	table = text_table_fit(view->options, event->cost, &rows, shown, text);
	buffer_printf(text, "# Hottest functions, by their own cost (%zu of %zu)\n#\n", shown,
		      count);
	text_table_add_heading(&table, text);
	for (size_t i = 0; i < shown; i++)
		text_table_add_row(&table, &rows.all.items[i], text);
	return add_tree(&tree, &table, MIN(room - shown, MAX_TREE_LINES), text);
}
