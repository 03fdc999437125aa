/* What every view of a profile is given, and the table of views by the names of their formats. */
#pragma once

#include "core/stream.h"
#include "report/graph_style.h"
#include "report/profile.h"
#include "report/sort_key.h"

struct view_options {
	bool no_inline;

	/* These shape the text view alone. */
	bool overview; /* the hottest functions and one call tree, not every row with its graph */
	bool children;
	bool show_samples;
	double percent_limit;
	struct sort_order order;
	struct graph_style graph;
};

#define VIEW_OPTIONS_DEFAULT                                 \
	((struct view_options){ .overview = true,            \
				.children = true,            \
				.order = SORT_ORDER_DEFAULT, \
				.graph = GRAPH_STYLE_DEFAULT })

struct view {
	const struct profile *profile;
	const struct stage *summary;	   /* a summary stage that saw the same events */
	const struct profile_event *event; /* the only one to show, or NULL */
	const struct view_options *options;
	struct notes *notes;
};

struct view_format {
	const char *name;
	const char *extension; /* of a file's name that implies the format */
	/* Leaves the last flush to the caller. */
	struct error *(*write)(const struct view *view, struct output *output);
};

/* The error lists the formats. */
MUST_CHECK struct error *view_format_named(const char *name, const struct view_format **format);

/* The format that @path implies, or else text. @path may be NULL. */
const struct view_format *view_format_for_path(const char *path);

/* Whether the options ask for source lines. */
bool view_shows_lines(const struct view_options *options);

/* Whether @event has samples, and is not ruled out by the choice of another. */
bool view_shows_event(const struct view *view, const struct profile_event *event);
