/* A call graph as a list of its chains, as in `perf report -g flat` and `-g folded`. */
#pragma once

#include "core/stream.h"
#include "report/callgraph.h"
#include "report/graph_style.h"

/* Writes the chains of a graph that has been laid out, the heaviest first. */
MUST_CHECK struct error *text_chains_write(const struct callgraph *graph,
					   const struct graph_style *style, struct output *output);
