/* A histogram of lengths for each event, or for each of its rows if the view has sort keys. */
#include "core/text.h"
#include "report/histogram.h"
#include "report/text_table.h"
#include "report/view_format.h"

/* An event's samples by the sort keys. With no key of frames, each group of the tree is one row. */
struct groups {
	struct calltree tree;
	struct rows rows;
	VECTOR(histogram_lengths) lengths; /* by a group's number */
};

static void groups_deinit(struct groups *groups)
{
	calltree_deinit(&groups->tree);
	rows_deinit(&groups->rows);
	vector_for_each(lengths, &groups->lengths)
		vector_deinit(lengths);
	vector_deinit(&groups->lengths);
}

static histogram_lengths *lengths_at(const struct groups *groups, uint32_t node)
{
	while (calltree_is_function(&groups->tree, node))
		node = calltree_at(&groups->tree, node)->parent;
	return &groups->lengths.items[calltree_at(&groups->tree, node)->item];
}

static struct error *groups_build(struct groups *groups, const struct view *view,
				  const struct profile_event *event)
{
	const struct calltree_options shape = view_tree_options(view->options);

	TRY(calltree_build(&groups->tree, view->profile, event, &shape));
	TRY(rows_build(&groups->rows, &groups->tree, shape.group_by));
	rows_sort(&groups->rows, true);
	TRY_ALLOC(vector_extend(&groups->lengths, groups->tree.groups.count));
	vector_for_each(length, &view->profile->lengths) {
		uint32_t group = groups->tree.places.items[length->stack].group;

		if (group != CALLTREE_NONE)
			TRY_ALLOC(vector_push(lengths_at(groups, group), *length));
	}
	return NULL;
}

static void add_title(struct buffer *text, const struct view *view,
		      const struct profile_event *event, const struct row *row)
{
	const struct sort_order *order = &view->options->order;
	CLEANUP(buffer_deinit) struct buffer cell = { 0 };

	buffer_text(text, "# Event '");
	text_escape(text, event->name);
	buffer_u8(text, '\'');
	for (size_t i = 0; i < order->count; i++) {
		const char *value;

		cell.size = 0;
		text_table_add_cell(row, order->keys[i], &cell);
		value = buffer_string(&cell);
		buffer_printf(text, ", %s %s", sort_key_title(order->keys[i]),
			      value + strspn(value, " "));
	}
	buffer_u8(text, '\n');
	text->failed |= cell.failed;
}

static struct error *write_event(const struct view *view, const struct profile_event *event,
				 struct output *output)
{
	CLEANUP(groups_deinit) struct groups groups = { 0 };
	size_t shown;

	TRY(groups_build(&groups, view, event));
	shown = rows_count_from(&groups.rows, view->options->percent_limit, event->cost);
	for (size_t i = 0; i < shown; i++) {
		const struct row *row = &groups.rows.all.items[i];
		histogram_lengths *lengths = lengths_at(&groups, row->first_node);

		if (!lengths->count)
			continue;
		add_title(&output->pending, view, event, row);
		histogram_add(&output->pending, event, lengths);
		buffer_u8(&output->pending, '\n');
		TRY(output_spill(output));
	}
	return NULL;
}

struct error *histogram_view_write(const struct view *view, struct output *output)
{
	if (!view->profile->lengths.count)
		buffer_text(&output->pending, "# There are no waits or calls.\n");
	vector_for_each(event, &view->profile->events) {
		if (event->cost.samples)
			TRY(write_event(view, event, output));
	}
	return NULL;
}
