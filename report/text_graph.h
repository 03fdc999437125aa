/* Draws a call graph under its row, as `perf report --stdio` does. */
#pragma once

#include "report/callgraph.h"
#include "report/view.h"

MUST_CHECK struct error *text_graph_write(const struct callgraph *graph,
					  const struct graph_style *style, struct output *output);
