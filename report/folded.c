#include "report/folded.h"

#include "core/text.h"
#include "report/calltree.h"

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

static struct error *write_stacks(const struct calltree *tree, struct output *output)
{
	CLEANUP(buffer_deinit) struct buffer line = { 0 };
	CLEANUP(vector_deinit) VECTOR(size_t) line_sizes = { 0 }; /* by depth */
	uint32_t node = CALLTREE_ROOT, depth = 0;

	while ((node = calltree_next(tree, node, &depth))) {
		struct cost self = calltree_at(tree, node)->self;

		TRY_ALLOC(vector_extend(&line_sizes, (size_t)depth + 1));
		line.size = line_sizes.items[depth - 1];
		add_name(&line, calltree_name(tree, node), !calltree_is_function(tree, node));
		TRY_ALLOC(!line.failed);
		line_sizes.items[depth] = line.size;
		if (!self.samples)
			continue;
		buffer_add(&output->pending, line.bytes, line.size);
		buffer_u8(&output->pending, ' ');
		buffer_decimal(&output->pending, self.weight, 0, ' ');
		buffer_u8(&output->pending, '\n');
		TRY(output_spill(output));
	}
	return NULL;
}

static const struct profile_event *choose_event(const struct view *view)
{
	const struct profile_event *chosen = NULL;

	vector_for_each(event, &view->profile->events) {
		if (!view_shows_event(view, event))
			continue;
		if (!chosen) {
			chosen = event;
			continue;
		}
		notes_add(
			view->notes,
			"folded stacks hold one event, here %s; choose another with, say, --event %s",
			chosen->name, event->name);
		break;
	}
	return chosen;
}

struct error *folded_write(const struct view *view, struct output *output)
{
	CLEANUP(calltree_deinit) struct calltree tree = { 0 };
	const struct profile_event *event = choose_event(view);
	struct calltree_options options = {
		.group_by = BIT(SORT_COMM),
		.identity = FUNCTIONS_BY_NAME,
		.no_inline = view->options->no_inline,
	};

	if (!event) {
		notes_add(view->notes, "there are no samples");
		return NULL;
	}
	TRY(calltree_build(&tree, view->profile, event, &options));
	TRY(calltree_sort_by_name(&tree));
	return write_stacks(&tree, output);
}
