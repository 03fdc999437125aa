/* Rows as lines of text in the columns of `perf report --stdio`, and the views made of them. */
#pragma once

#include "report/rows.h"
#include "report/view.h"

struct text_table {
	const struct view_options *options;
	struct cost all;
	struct columns columns;
	size_t widths[COLUMN_COUNT]; /* by column */
};

/* A table whose columns fit the first @count of @rows. It tries them at the end of @text. */
struct text_table text_table_fit(const struct view_options *options, struct cost all,
				 const struct rows *rows, size_t count, struct buffer *text);
void text_table_add_heading(const struct text_table *table, struct buffer *text);
void text_table_add_row(const struct text_table *table, const struct row *row, struct buffer *text);

void text_table_add_cell(const struct row *row, enum sort_key key, struct buffer *text);

/* The costs alone, for those that put something else after them. */
void text_table_add_cost_titles(const struct text_table *table, struct buffer *text);
void text_table_add_costs(const struct text_table *table, struct cost children, struct cost self,
			  struct buffer *text);

/* Adds a function's name, its line if it has one, and whether it is inlined. */
void text_table_add_function(const struct function *function, struct buffer *text);

MUST_CHECK struct error *overview_write(const struct view *view, const struct profile_event *event,
					struct output *output);

/* These write a graph that has been laid out: as a tree, and as its chains, the heaviest first. */
MUST_CHECK struct error *text_graph_write(const struct callgraph *graph,
					  const struct graph_style *style, struct output *output);
MUST_CHECK struct error *text_chains_write(const struct callgraph *graph,
					   const struct graph_style *style, struct output *output);
