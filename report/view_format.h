/* The tables of views, by the names of their formats. */
#pragma once

#include "report/view.h"

struct view_format {
	const char *name;
	const char *extensions[2]; /* of a file's name that implies the format */
	/* Leaves the last flush to the caller. */
	struct error *(*write)(const struct view *view, struct output *output);
	bool needs_moments;
	bool needs_lengths;
	bool needs_locks;   /* whatever the keys are */
	bool shows_keys;    /* those that the view is sorted by */
	bool shows_summary; /* the losses and the share of whole stacks */
	bool is_binary;
};

/* The writers, each in the file of its name. comparison.h and export/pprof.h have two more. */
MUST_CHECK struct error *text_view_write(const struct view *view, struct output *output);
MUST_CHECK struct error *folded_write(const struct view *view, struct output *output);
MUST_CHECK struct error *stack_list_write(const struct view *view, struct output *output);
MUST_CHECK struct error *histogram_view_write(const struct view *view, struct output *output);
MUST_CHECK struct error *html_write(const struct view *view, struct output *output);
MUST_CHECK struct error *svg_write(const struct view *view, struct output *output);
MUST_CHECK struct error *speedscope_write(const struct view *view, struct output *output);
MUST_CHECK struct error *firefox_write(const struct view *view, struct output *output);

/* Each ends with a format that has no name. The first is the default. */
extern const struct view_format view_formats[], view_comparison_formats[];

/* The error lists the formats. */
MUST_CHECK struct error *view_format_named(const struct view_format *formats, const char *name,
					   const struct view_format **format);

/*
 * The format that @path implies, or else the default. @path and @notes may be NULL. Fails for a
 * name such as x.png, which promises what none of @formats gives.
 */
MUST_CHECK struct error *view_format_for_path(const struct view_format *formats, const char *path,
					      struct notes *notes,
					      const struct view_format **format);
