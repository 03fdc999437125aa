/*
 * Folded stacks, which flame graph tools read: "thread;outermost;innermost weight" on each line.
 * In a comparison a line has no thread, and two weights, as difffolded.pl writes them.
 */
#include "core/text.h"
#include "report/comparison.h"
#include "report/view_format.h"

/* As in stackcollapse-perf.pl, ';' in a name becomes ':', and ' ' in a thread's name '_'. */
static void add_name(struct buffer *line, const char *name, bool is_thread)
{
	size_t start;

	if (line->size)
		buffer_u8(line, ';');
	start = line->size;
	text_escape(line, name);
	for (size_t i = start; i < line->size; i++) {
		if (line->bytes[i] == ';')
			line->bytes[i] = ':';
		else if (line->bytes[i] == ' ' && is_thread)
			line->bytes[i] = '_';
	}
}

static void add_node(const struct view *view, const struct calltree *tree, uint32_t node,
		     struct buffer *line)
{
	bool is_thread = !calltree_is_function(tree, node);

	if (view->options->delimiter && calltree_enters_kernel(tree, node))
		add_name(line, "-", false);
	if (!is_thread || !view->after)
		add_name(line, calltree_name(tree, node), is_thread);
}

static void add_weight(struct buffer *text, struct cost cost)
{
	buffer_u8(text, ' ');
	buffer_decimal(text, cost.weight, 0, ' ');
}

struct error *folded_write(const struct view *view, struct output *output)
{
	CLEANUP(comparison_deinit) struct comparison both = { 0 };
	CLEANUP(buffer_deinit) struct buffer line = { 0 };
	CLEANUP(vector_deinit) VECTOR(size_t) line_sizes = { 0 }; /* by depth */
	const struct calltree *tree = &both.tree;
	uint32_t node = CALLTREE_ROOT, depth = 0;

	TRY(comparison_build(&both, view));
	while ((node = calltree_next(tree, node, &depth))) {
		struct cost self = calltree_at(tree, node)->self;
		struct cost before = comparison_before(&both, node).self;

		TRY_ALLOC(vector_extend(&line_sizes, (size_t)depth + 1));
		line.size = line_sizes.items[depth - 1];
		add_node(view, tree, node, &line);
		TRY_ALLOC(!line.failed);
		line_sizes.items[depth] = line.size;
		if (!self.samples && !before.samples)
			continue;
		buffer_add(&output->pending, buffer_string(&line), line.size);
		if (view->before)
			add_weight(&output->pending, before);
		add_weight(&output->pending, self);
		buffer_u8(&output->pending, '\n');
		TRY(output_spill(output));
	}
	return NULL;
}
