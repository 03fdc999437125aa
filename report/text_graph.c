/* Draws a call graph under its row, as `perf report --stdio` does. */
#include <inttypes.h>

#include "report/text_table.h"
#include "report/waits.h"

#define MARGIN 12
#define STEM "---"

/* Deeper forks show their level as a number, since indenting them would take quadratic space. */
#define MAX_LEVELS 24

struct drawing {
	const struct graph_style *style;
	struct cost all;
	size_t margin;
	bool is_open[MAX_LEVELS]; /* more branches of the fork at this level are to come */
	struct buffer *text;
};

/* A line that takes all of its parent's cost continues the parent's branch. */
static bool starts_branch(const struct callgraph_line *line)
{
	return line->cost.samples != line->parent.samples;
}

static void indent(const struct drawing *drawing, uint32_t levels)
{
	buffer_repeat(drawing->text, ' ', drawing->margin);
	for (uint32_t level = 0; level < MIN(levels, MAX_LEVELS); level++)
		buffer_text(drawing->text, drawing->is_open[level] ? "|          " : "           ");
	if (levels > MAX_LEVELS)
		buffer_printf(drawing->text, "[%" PRIu32 "] ", levels);
}

static void open_branch(struct drawing *drawing, const struct callgraph_line *line, uint32_t level)
{
	indent(drawing, level);
	buffer_text(drawing->text, "|\n");
	indent(drawing, level);
	buffer_text(drawing->text, line->is_last ? " --" : "|--");
	graph_style_add_value(drawing->style, line->cost,
			      drawing->style->relative ? line->parent : drawing->all,
			      drawing->text);
	buffer_text(drawing->text, "--");
	if (level < MAX_LEVELS)
		drawing->is_open[level] = !line->is_last;
}

static void open_stem(struct drawing *drawing)
{
	indent(drawing, 0);
	buffer_text(drawing->text, "|\n");
	indent(drawing, 0);
	buffer_text(drawing->text, STEM);
	drawing->margin += strlen(STEM);
}

/* The dashes that come before a waker would look like a part of the drawing. */
static void add_function(const struct function *function, struct buffer *text)
{
	if (function->kind == FRAME_JIT && strcmp(function->name, WAIT_SEPARATOR) == 0)
		buffer_text(text, "[wake-up]");
	else
		text_table_add_function(function, text);
}

struct error *text_graph_write(const struct callgraph *graph, const struct graph_style *style,
			       struct output *output)
{
	/* By depth: the number of forks above a line. */
	CLEANUP(vector_deinit) VECTOR(uint32_t) levels = { 0 };
	struct drawing drawing = {
		.style = style,
		.all = calltree_at(graph->tree, CALLTREE_ROOT)->total,
		.margin = MARGIN,
		.text = &output->pending,
	};

	vector_for_each(line, &graph->lines) {
		uint32_t level;

		TRY_ALLOC(vector_extend(&levels, (size_t)line->depth + 2));
		level = levels.items[line->depth];
		if (starts_branch(line))
			open_branch(&drawing, line, level++);
		else if (line->depth)
			indent(&drawing, level);
		else
			open_stem(&drawing);
		levels.items[line->depth + 1] = level;
		add_function(line->function, drawing.text);
		buffer_text(drawing.text, line->is_cut ? " ...\n" : "\n");
		TRY(output_spill(output));
	}
	buffer_u8(drawing.text, '\n');
	return NULL;
}
