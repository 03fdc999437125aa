/* How the text view draws call graphs: the argument of -g, in perf's spellings. */
#pragma once

#include "core/buffer.h"
#include "report/profile.h"

enum graph_order {
	GRAPH_ORDER_DEFAULT, /* by caller with the children column, else by callee */
	GRAPH_ORDER_CALLER,  /* callers are above their callees */
	GRAPH_ORDER_CALLEE,
};

enum graph_value {
	GRAPH_VALUE_PERCENT,
	GRAPH_VALUE_PERIOD,
	GRAPH_VALUE_COUNT,
};

enum graph_shape {
	GRAPH_TREE,
	GRAPH_FLAT,   /* each call chain by itself, with a line for each function */
	GRAPH_FOLDED, /* each call chain on one line */
};

struct graph_style {
	enum graph_shape shape;
	bool hidden;
	bool relative; /* a branch's percentage is of its parent, not of the whole */
	bool by_line;
	double min_percent; /* of the whole */
	enum graph_order order;
	enum graph_value value;
};

#define GRAPH_STYLE_DEFAULT ((struct graph_style){ .min_percent = 0.5 })

/* Applies a list such as "graph,0.5,caller" to @style. */
MUST_CHECK struct error *graph_style_parse(const char *list, struct graph_style *style);

/* Adds the label of a branch or a chain. @whole is what a percentage is of. */
void graph_style_add_value(const struct graph_style *style, struct cost cost, struct cost whole,
			   struct buffer *text);

/* Parses a number from 0 to 100, which may end in '%'. */
MUST_CHECK bool graph_style_parse_percent(const char *text, double *percent);
