#include "report/comparison.h"

#include <errno.h>
#include <inttypes.h>

#include "core/text.h"
#include "report/rows.h"
#include "report/summary.h"

/* From this ratio on, the lengths of two recordings can outweigh what has changed. */
#define NOTABLE_LENGTH_RATIO 1.25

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

/* Of two heaps, the question is what grew. One of them may be empty. */
static bool choose_live_blocks(struct view *view)
{
	const struct profile_event *live[2] = { NULL };

	vector_for_each(event, &view->profile->events) {
		if (event->kind == TRIGGER_LIVE_BLOCKS)
			live[event->recording != 0] = event;
	}
	if (!live[0] || !live[1] || !(live[0]->cost.samples || live[1]->cost.samples))
		return false;
	view->before = live[0];
	view->after = live[1];
	return true;
}

static struct error *choose_twins(struct view *view, const struct profile_event *before,
				  const struct profile_event *after)
{
	if (before->unit != after->unit)
		return error_new(EINVAL,
				 "%s is time in one recording and a count in the other: "
				 "record both with -F, or both with -c",
				 before->name);
	view->before = before;
	view->after = after;
	return NULL;
}

struct error *comparison_choose_events(struct view *view)
{
	const struct profile *profile = view->profile;

	view->before = find_event(profile, 0, NULL);
	view->after = find_event(profile, 1, NULL);
	if (choose_live_blocks(view))
		return NULL;
	if (!view->before || !view->after)
		return error_new(ENODATA, "the %s recording has no samples to compare",
				 view->before ? "second" : "first");
	vector_for_each(event, &profile->events) {
		const struct profile_event *twin = find_event(profile, 1, event->name);

		if (event->recording == 0 && event->cost.samples && twin)
			return choose_twins(view, event, twin);
	}
	if (view->before->unit != view->after->unit || view->after->unit == UNIT_EVENTS)
		return error_new(EINVAL,
				 "%s cannot be compared with %s: record the same event in both",
				 view->before->name, view->after->name);
	notes_add(view->notes, "the recordings have different events: %s is compared with %s",
		  view->before->name, view->after->name);
	return NULL;
}

void comparison_explain_lengths(const struct view *view, struct buffer *text)
{
	const struct summary *summary = summary_of(view->summary);
	uint64_t old_ns = summary->earlier_ns, new_ns = summary_duration_ns(summary) - old_ns;

	/* Live blocks are those of one moment, and some inputs have no times. */
	if (view->after->kind == TRIGGER_LIVE_BLOCKS || !old_ns || !new_ns ||
	    (double)MAX(old_ns, new_ns) < NOTABLE_LENGTH_RATIO * (double)MIN(old_ns, new_ns))
		return;
	buffer_text(text, "the old recording lasts ");
	units_add_amount(text, UNIT_NANOSECONDS, old_ns);
	buffer_text(text, " and the new ");
	units_add_amount(text, UNIT_NANOSECONDS, new_ns);
	buffer_text(text, ": unless they hold the same work, go by the shares");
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
	struct cost_pair costs;
	double rank;
};

static int compare_changes(const void *left, const void *right)
{
	const struct change *a = left, *b = right;

	return COMPARE(b->rank, a->rank) ?: strcmp(a->name, b->name);
}

static struct cost_pair whole_costs(const struct view *view)
{
	return (struct cost_pair){ view->before->cost, view->after->cost };
}

static double rank_of(const struct view *view, struct cost_pair costs)
{
	if (view->options->by_old_cost)
		return (double)costs.before.weight;
	return measure_rank(&view->options->measure, costs, whole_costs(view));
}

static const char *name_of_rank(const struct view_options *options)
{
	if (options->by_old_cost)
		return "old cost";
	return options->measure.kind == MEASURE_CHANGE ? "change" : "computed value";
}

static void add_heading(const struct view *view, struct buffer *text)
{
	const char *unit = unit_styles[view->after->unit].column.suffix;

	buffer_text(text, "# ");
	text_escape(text, view->title);
	buffer_text(text, "\n# Event '");
	text_escape(text, view->after->name);
	buffer_text(text, "': ");
	units_add_amount(text, view->before->unit, view->before->cost.weight);
	buffer_printf(text, " in %" PRIu64 " samples, then ", view->before->cost.samples);
	units_add_amount(text, view->after->unit, view->after->cost.weight);
	buffer_printf(text, " in %" PRIu64 " samples", view->after->cost.samples);
	if (view->before->cost.weight)
		buffer_printf(text, " (%+.1f%%)",
			      cost_percent(view->after->cost, view->before->cost) - 100);
	buffer_u8(text, '\n');
	buffer_printf(text, "# Each function's cost %s its callees, the greatest %s first\n#\n",
		      view->options->children ? "with" : "without", name_of_rank(view->options));
	buffer_printf(text, "#%*s%s %*s%s %*s%s %8s %9s %9s ", 11 - (int)strlen(unit), "Old", unit,
		      12 - (int)strlen(unit), "New", unit, 12 - (int)strlen(unit), "Change", unit,
		      "Change", "Old share", "New share");
	measure_add_title(&view->options->measure, text);
	buffer_text(text, " Symbol\n");
}

static void add_change(const struct view *view, const struct change *change, struct buffer *text)
{
	struct cost before = change->costs.before, after = change->costs.after;
	double unit = (double)unit_styles[view->after->unit].column.size;
	double old = (double)before.weight / unit, new = (double)after.weight / unit;
	int digits = unit > 1;

	buffer_printf(text, "%12.*f %12.*f %+12.*f ", digits, old, digits, new, digits, new - old);
	if (before.weight && after.weight)
		buffer_printf(text, "%+7.1f%%", cost_percent(after, before) - 100);
	else
		buffer_printf(text, "%8s", after.weight ? "new" : "gone");
	buffer_printf(text, " %8.2f%% %8.2f%% ", cost_percent(before, view->before->cost),
		      cost_percent(after, view->after->cost));
	measure_add_value(&view->options->measure, change->costs, whole_costs(view), text);
	buffer_u8(text, ' ');
	text_escape(text, change->name);
	buffer_u8(text, '\n');
}

static bool is_shown(const struct view *view, struct cost_pair costs)
{
	double share = MAX(cost_percent(costs.before, view->before->cost),
			   cost_percent(costs.after, view->after->cost));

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
		struct cost_pair costs = { children ? old->children : old->self,
					   children ? new->children : new->self };
		struct change change = { new->function->name, costs, rank_of(view, costs) };

		if (is_shown(view, costs))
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
