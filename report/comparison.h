/* Two recordings side by side: one call tree that has the costs of both. */
#pragma once

#include "report/view.h"

struct comparison_costs {
	struct cost self, total;
};

/* All zeros is an empty one. */
struct comparison {
	const struct profile_event *event; /* the one whose costs the tree has: the later */
	struct calltree tree;
	VECTOR(struct comparison_costs) before; /* by node */
};

/*
 * Sets the two events of @view, whose profile has two recordings that were kept apart: those of
 * one name if there are such, or else the first of each.
 */
MUST_CHECK struct error *comparison_choose_events(struct view *view);

/* Adds a note if one recording is so much longer that its amounts may be greater for that alone. */
void comparison_explain_lengths(const struct view *view, struct buffer *text);

/* A view that is no comparison gives the tree of its one event, by thread, and nothing before. */
MUST_CHECK struct error *comparison_build(struct comparison *both, const struct view *view);
void comparison_deinit(struct comparison *both);

static inline struct comparison_costs comparison_before(const struct comparison *both,
							uint32_t node)
{
	return node < both->before.count ? both->before.items[node]
					 : (struct comparison_costs){ 0 };
}

/* A row for each function, in the order that the options ask for. */
MUST_CHECK struct error *comparison_write_table(const struct view *view, struct output *output);
