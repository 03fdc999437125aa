/* The stacks and samples that the page carries, and the span of time in which they lie. */
#pragma once

#include "report/html_tree.h"

/* Adds the members "spanUs", "timeScales", "events", "contexts" and "locks" to an object. */
void html_samples_add_names(const struct view *view, struct buffer *json);

/* Adds the stacks and the samples as page/data.js reads them. @tree must have its ranks. */
void html_samples_add_numbers(const struct view *view, const struct html_tree *tree,
			      struct buffer *numbers);
