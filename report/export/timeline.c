#include "report/export/timeline.h"

static int compare_samples(const void *left, const void *right)
{
	const struct timeline_sample *a = left, *b = right;

	return COMPARE(a->group, b->group) ?: COMPARE(a->time_ns, b->time_ns);
}

static bool split_by_thread(struct timeline *timeline)
{
	const struct calltree *tree = &timeline->tree;

	vector_for_each(sample, &timeline->samples) {
		struct timeline_thread thread = {
			.context = tree->groups.items[calltree_at(tree, sample->group)->item],
			.node = sample->group,
			.samples = sample,
		};

		if ((sample == timeline->samples.items || sample[-1].group != sample->group) &&
		    !vector_push(&timeline->threads, thread))
			return false;
		timeline->threads.items[timeline->threads.count - 1].sample_count++;
	}
	return true;
}

struct error *timeline_build(struct timeline *timeline, const struct view *view,
			     const struct profile_event *event)
{
	struct calltree_options options = {
		.group_by = BIT(SORT_PID) | BIT(SORT_TID),
		.identity = FUNCTIONS_BY_LANGUAGE_LINE,
		.no_inline = view->options->no_inline,
		.mark_broken = true,
	};

	TRY(calltree_build(&timeline->tree, view->profile, event, &options));
	vector_for_each(moment, &view->profile->moments) {
		struct calltree_place place = timeline->tree.places.items[moment->stack];
		struct timeline_sample sample = { moment->time_ns, moment->weight, place.leaf,
						  place.group };

		TRY_ALLOC(!place.leaf || vector_push(&timeline->samples, sample));
	}
	vector_sort(&timeline->samples, compare_samples);
	TRY_ALLOC(split_by_thread(timeline));
	return NULL;
}

void timeline_deinit(struct timeline *timeline)
{
	calltree_deinit(&timeline->tree);
	vector_deinit(&timeline->samples);
	vector_deinit(&timeline->threads);
}
