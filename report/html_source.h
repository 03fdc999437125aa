/* Source text for the page. Pages are passed on, so it takes only the lines near a sample. */
#pragma once

#include "report/html_tree.h"

/* Adds the member "sources" to an object, if the view's options ask for source text. */
MUST_CHECK struct error *html_source_add(const struct view *view, const struct html_tree *tree,
					 struct buffer *json);
