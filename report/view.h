/* What every view of a profile is given, and what several views share. */
#pragma once

#include "core/stream.h"
#include "report/callgraph.h"
#include "report/columns.h"
#include "report/graph_style.h"
#include "report/html_options.h"
#include "report/measure.h"
#include "report/units.h"

struct view_options {
	bool no_inline;
	struct sort_order order; /* the text view's rows; how the stacks view groups threads */

	/* These shape the text view alone. */
	bool overview; /* the hottest functions and one call tree, not every row with its graph */
	size_t screen_height; /* for the overview to fit; 0 if the output is no terminal */
	bool children;
	bool show_samples;
	bool show_period;
	bool quiet;		/* no comments: only the rows and their graphs */
	const char *symbols;	/* a list of the only functions that make rows, or NULL */
	const char *separator;	/* between cells, which are then not padded; or NULL */
	struct columns columns; /* if none: the costs, and then @order */
	struct columns ranking; /* what orders the rows before their cost does */
	double percent_limit;
	struct graph_style graph;

	/* These shape the table of a comparison. */
	struct measure measure;
	bool by_old_cost; /* the rows are in this order, and not in that of the measure */

	/* These shape the folded and stacks views. */
	bool delimiter; /* between a stack's user and kernel halves */
	bool addresses;

	struct html_options html;
};

#define VIEW_OPTIONS_DEFAULT                                 \
	((struct view_options){ .overview = true,            \
				.children = true,            \
				.order = SORT_ORDER_DEFAULT, \
				.graph = GRAPH_STYLE_DEFAULT })

struct view {
	const struct profile *profile;
	const struct stage *summary; /* a summary stage that saw the same events */
	const struct view_options *options;
	const char *title; /* what was read */
	struct notes *notes;
	const char *preamble; /* comments for the text view to start with, or NULL */
	const char *comment;  /* a line to end a pprof profile's comments, or NULL */

	/* Only in a comparison: the two events. */
	const struct profile_event *before, *after;
};

/* The columns of costs that a table has unless its columns are named. */
struct columns view_cost_columns(const struct view_options *options);

/*
 * Applies perf's -F, such as "overhead,sym" or "+period", once all other options are set.
 * @is_sorted says that the order was asked for, and is not the default.
 */
MUST_CHECK struct error *view_choose_columns(struct view_options *options, const char *list,
					     bool is_sorted);

/* Whether the options ask for source lines. */
bool view_shows_lines(const struct view_options *options);

/* How to build the tree for the rows of a table, and which way to walk the graph under a row. */
struct calltree_options view_tree_options(const struct view_options *options);
enum callgraph_walk view_graph_walk(const struct view_options *options);

/*
 * For a format that has room for one event: the first that has samples, with a note if there are
 * more. If there is none it gives an event of no cost, and says so.
 */
const struct profile_event *view_only_event(const struct view *view);

/*
 * Builds the tree that most formats show: broken stacks under their reason, functions by name, and
 * siblings in the order of their names. @event may be NULL for all.
 */
MUST_CHECK struct error *view_named_tree(const struct view *view, const struct profile_event *event,
					 uint32_t group_by, struct calltree *tree);
