/* Each distinct stack with its count, as in bcc's stackcount: leaf first, the costliest last. */
#include <inttypes.h>

#include "core/text.h"
#include "report/summary.h"
#include "report/view_format.h"

struct entry {
	uint64_t weight; /* first, for vector_compare_keys() */
	uint32_t leaf;
};

static void add_thread(const struct profile_context *context, uint32_t keys, struct buffer *text)
{
	if (!(keys & ~SORT_FRAME_KEYS))
		return;
	buffer_text(text, "    ");
	text_escape(text, context->comm);
	if ((keys & (BIT(SORT_PID) | BIT(SORT_TID))) || context->lock_number)
		buffer_printf(text, " [%" PRIu32 "]",
			      keys & BIT(SORT_TID) ? context->tid : context->pid);
	if (keys & BIT(SORT_CPU))
		buffer_printf(text, " cpu %" PRId32, (int32_t)context->cpu);
	if ((keys & BIT(SORT_CGROUP)) && context->cgroup) {
		buffer_u8(text, ' ');
		text_escape(text, context->cgroup);
	}
	if (context->lock_number) {
		buffer_text(text, " lock ");
		wait_lock_add_name(text, &context->lock);
	}
	buffer_u8(text, '\n');
}

static void add_stack(const struct view *view, const struct profile_event *event,
		      const struct calltree *tree, uint32_t node, struct buffer *text)
{
	struct cost cost = calltree_at(tree, node)->self;

	for (; calltree_is_function(tree, node); node = calltree_at(tree, node)->parent) {
		buffer_text(text, "  ");
		text_escape(text, calltree_name(tree, node));
		buffer_u8(text, '\n');
		if (view->options->delimiter && calltree_enters_kernel(tree, node))
			buffer_text(text, "  --\n");
	}
	add_thread(tree->groups.items[calltree_at(tree, node)->item],
		   sort_order_mask(&view->options->order), text);
	buffer_printf(text, "    %" PRIu64, cost.samples);
	if (cost.weight != cost.samples) {
		buffer_text(text, " (");
		units_add_amount(text, event->unit, cost.weight);
		buffer_printf(text, "%s)", unit_styles[event->unit].noun);
	}
	buffer_text(text, "\n\n");
}

static struct error *write_event(const struct view *view, const struct profile_event *event,
				 struct output *output)
{
	CLEANUP(calltree_deinit) struct calltree tree = { 0 };
	CLEANUP(vector_deinit) VECTOR(struct entry) entries = { 0 };

	TRY(view_named_tree(view, event, sort_order_mask(&view->options->order), &tree));
	for (uint32_t node = 0; node < tree.nodes.count; node++) {
		struct cost self = calltree_at(&tree, node)->self;

		if (self.samples)
			TRY_ALLOC(vector_push(&entries, (struct entry){ self.weight, node }));
	}
	vector_sort(&entries, vector_compare_keys);
	buffer_printf(&output->pending, "# %" PRIu64 " samples of event '", event->cost.samples);
	text_escape(&output->pending, event->name);
	buffer_printf(&output->pending, "' in %zu stack%s\n\n", entries.count,
		      entries.count == 1 ? "" : "s");
	vector_for_each(entry, &entries) {
		add_stack(view, event, &tree, entry->leaf, &output->pending);
		TRY(output_spill(output));
	}
	return NULL;
}

struct error *stack_list_write(const struct view *view, struct output *output)
{
	uint64_t lost = summary_of(view->summary)->losses[LOSS_SAMPLES];

	vector_for_each(event, &view->profile->events) {
		if (event->cost.samples)
			TRY(write_event(view, event, output));
	}
	if (lost)
		buffer_printf(&output->pending, "  [lost samples]\n    %" PRIu64 "\n\n", lost);
	return NULL;
}
