#include "report/comparison.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>

#include "core/text.h"
#include "report/rows.h"

static const struct profile_event *find_event(const struct profile *profile, uint32_t recording,
					      const char *name)
{
	vector_for_each(event, &profile->events) {
		if (event->recording == recording && event->cost.samples &&
		    (!name || event->name == name))
			return event;
	}
	return NULL;
}

struct error *comparison_choose_events(struct view *view)
{
	const struct profile *profile = view->profile;

	view->before = find_event(profile, 0, NULL);
	view->after = find_event(profile, 1, NULL);
	if (!view->before || !view->after)
		return error_new(ENODATA, "the %s recording has no samples to compare",
				 view->before ? "second" : "first");
	vector_for_each(event, &profile->events) {
		const struct profile_event *twin = find_event(profile, 1, event->name);

		if (event->recording == 0 && event->cost.samples && twin) {
			view->before = event;
			view->after = twin;
			return NULL;
		}
	}
	if (!view->before->counts_ns || !view->after->counts_ns)
		return error_new(EINVAL,
				 "%s cannot be compared with %s: record the same event in both",
				 view->before->name, view->after->name);
	notes_add(view->notes, "the recordings have different events: %s is compared with %s",
		  view->before->name, view->after->name);
	return NULL;
}

struct error *comparison_build(struct comparison *both, const struct view *view)
{
	struct calltree *tree = &both->tree;

	both->event = view->after ?: view_only_event(view);
	TRY(view_named_tree(view, view->after ? NULL : both->event, BIT(SORT_COMM), tree));
	if (!view->after)
		return NULL;
	calltree_weigh(tree, view->profile, view->before);
	vector_for_each(node, &tree->nodes)
		TRY_ALLOC(vector_push(&both->before,
				      (struct comparison_costs){ node->self, node->total }));
	calltree_weigh(tree, view->profile, view->after);
	return NULL;
}

void comparison_deinit(struct comparison *both)
{
	calltree_deinit(&both->tree);
	vector_deinit(&both->before);
}

struct change {
	const char *name;
	struct cost before, after;
};

static double difference(struct cost before, struct cost after)
{
	return (double)after.weight - (double)before.weight;
}

static int compare_changes(const void *left, const void *right)
{
	const struct change *a = left, *b = right;
	int order = COMPARE(fabs(difference(b->before, b->after)),
			    fabs(difference(a->before, a->after)));

	return order ?: strcmp(a->name, b->name);
}

static void add_heading(const struct view *view, struct buffer *text)
{
	const char *unit = view->after->counts_ns ? " ms" : "";

	buffer_text(text, "# ");
	text_escape(text, view->title);
	buffer_text(text, "\n# Event '");
	text_escape(text, view->after->name);
	buffer_text(text, "': ");
	view_add_amount(text, view->before, view->before->cost.weight);
	buffer_printf(text, " in %" PRIu64 " samples, then ", view->before->cost.samples);
	view_add_amount(text, view->after, view->after->cost.weight);
	buffer_printf(text, " in %" PRIu64 " samples (%+.1f%%)\n", view->after->cost.samples,
		      cost_percent(view->after->cost, view->before->cost) - 100);
	buffer_printf(text, "# Each function's cost %s its callees, the greatest change first\n#\n",
		      view->options->children ? "with" : "without");
	buffer_printf(text, "#%*s%s %*s%s %*s%s %8s %9s %9s  Symbol\n", 11 - (int)strlen(unit),
		      "Old", unit, 12 - (int)strlen(unit), "New", unit, 12 - (int)strlen(unit),
		      "Change", unit, "Change", "Old share", "New share");
}

static void add_change(const struct view *view, const struct change *change, struct buffer *text)
{
	double unit = view->after->counts_ns ? NS_PER_MS : 1;
	int digits = view->after->counts_ns;

	buffer_printf(text, "%12.*f %12.*f %+12.*f ", digits, (double)change->before.weight / unit,
		      digits, (double)change->after.weight / unit, digits,
		      difference(change->before, change->after) / unit);
	if (change->before.weight && change->after.weight)
		buffer_printf(text, "%+7.1f%%", cost_percent(change->after, change->before) - 100);
	else
		buffer_printf(text, "%8s", change->after.weight ? "new" : "gone");
	buffer_printf(text, " %8.2f%% %8.2f%%  ", cost_percent(change->before, view->before->cost),
		      cost_percent(change->after, view->after->cost));
	text_escape(text, change->name);
	buffer_u8(text, '\n');
}

static bool is_shown(const struct view *view, const struct change *change)
{
	double share = MAX(cost_percent(change->before, view->before->cost),
			   cost_percent(change->after, view->after->cost));

	return share > 0 && share >= view->options->percent_limit;
}

static struct error *rows_of(const struct view *view, const struct profile_event *event,
			     struct calltree *tree, struct rows *rows)
{
	calltree_weigh(tree, view->profile, event);
	return rows_build(rows, tree, BIT(SORT_SYMBOL));
}

struct error *comparison_write_table(const struct view *view, struct output *output)
{
	CLEANUP(calltree_deinit) struct calltree tree = { 0 };
	CLEANUP(rows_deinit) struct rows before = { 0 };
	CLEANUP(rows_deinit) struct rows after = { 0 };
	CLEANUP(vector_deinit) VECTOR(struct change) changes = { 0 };
	bool children = view->options->children;

	/* One tree gives the same rows in the same order, whatever its costs. */
	TRY(view_named_tree(view, NULL, 0, &tree));
	TRY(rows_of(view, view->before, &tree, &before));
	TRY(rows_of(view, view->after, &tree, &after));
	for (size_t i = 0; i < after.all.count; i++) {
		const struct row *old = &before.all.items[i], *new = &after.all.items[i];
		struct change change = { new->function->name, children ? old->children : old->self,
					 children ? new->children : new->self };

		if (is_shown(view, &change))
			TRY_ALLOC(vector_push(&changes, change));
	}
	vector_sort(&changes, compare_changes);
	add_heading(view, &output->pending);
	vector_for_each(change, &changes) {
		add_change(view, change, &output->pending);
		TRY(output_spill(output));
	}
	return NULL;
}
