/*
 * The call tree that the page carries.
 *
 * Its nodes are *sites*: source lines of functions. The page merges them into functions as it
 * draws, so one tree serves the graphs, the view of a function's lines, and the switches that hide
 * kinds of frame. A function is what it is in the text view: a symbol of a module.
 */
#pragma once

#include "report/view.h"

#define HTML_NONE UINT32_MAX

struct html_function {
	const struct function *site; /* one of them, with a file if any has */
	uint32_t module, file;	     /* indexes, or HTML_NONE */
};

struct html_site {
	uint32_t function, file;
};

struct html_tree {
	/*
	 * Its "functions" are the sites. Its places are those of the profile's stacks and then, if
	 * machinery was hidden, those of the same stacks with it.
	 */
	struct calltree calls;
	bool has_machinery;
	bool is_comparison; /* then there are no threads, and stacks start at the root */

	VECTOR(struct html_site) sites;
	VECTOR(struct html_function) functions;
	VECTOR(const char *) modules;
	VECTOR(const struct function *) files; /* for each, a site in it */
	VECTOR(uint32_t) ranks;		       /* by node: its place in a depth-first walk */
};

/* Fills in @tree, which starts as zeros. */
MUST_CHECK struct error *html_tree_build(struct html_tree *tree, const struct view *view);
void html_tree_deinit(struct html_tree *tree);

/* Adds the members "modules", "files", "languages" and "functions" to an object. */
void html_tree_add_names(const struct html_tree *tree, const struct html_options *options,
			 struct buffer *json);

/* Adds the sites and the nodes as page/data.js reads them, and sets the ranks. */
MUST_CHECK struct error *html_tree_add_numbers(struct html_tree *tree, struct buffer *numbers);
