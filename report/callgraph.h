/*
 * The callees or the callers of some nodes of a call tree, merged by function and laid out as
 * lines.
 *
 * A branch that is too light is never followed, so a graph costs what it shows and not what the
 * tree holds.
 */
#pragma once

#include "report/calltree.h"

enum callgraph_walk {
	CALLGRAPH_CALLEES,
	CALLGRAPH_CALLERS,
	CALLGRAPH_FROM_ROOT, /* the callers again, but from the outermost down to the nodes */
};

/* Lines are in depth-first order, and the heaviest of siblings comes first. */
struct callgraph_line {
	const struct function *function;
	uint32_t depth;	    /* 0 where the graph starts */
	bool is_first;	    /* of the siblings that are shown */
	bool is_last;	    /* the same */
	bool is_cut;	    /* stacks go further, but the graph may not */
	struct cost cost;   /* of the stacks that come this way */
	struct cost self;   /* of those that go no further */
	struct cost parent; /* the cost of the line that this one hangs from, or of the graph */
};

/* The part of a line's cost that passes through one node. */
struct callgraph_part {
	uint64_t function; /* first, for vector_compare_keys() */
	uint32_t node;
	struct cost cost;
};

struct callgraph_branch;

/* Set @tree and perhaps @max_depth, and leave the rest as zeros. It can be used many times. */
struct callgraph {
	const struct calltree *tree;
	uint32_t max_depth; /* in lines, or 0 for any */
	VECTOR(struct callgraph_line) lines;

	VECTOR(struct callgraph_part) starts;
	VECTOR(struct callgraph_part) parts;	 /* of the branches that are waiting */
	VECTOR(struct callgraph_part) next;	 /* one step on from the latest line */
	VECTOR(struct callgraph_branch) waiting; /* a stack */
	VECTOR(struct cost) shares; /* by node: the cost of the starts at or below it */
	VECTOR(uint32_t) sharing;   /* the nodes that have a share */
};

/* Starts the next graph at a function's @node too. For callees, @cost must be the node's total. */
MUST_CHECK bool callgraph_add_start(struct callgraph *graph, uint32_t node, struct cost cost);

/* Replaces the lines with those that weigh at least @min_weight, and forgets the starts. */
MUST_CHECK struct error *callgraph_lay_out(struct callgraph *graph, enum callgraph_walk walk,
					   uint64_t min_weight);

/* The least weight that is @percent of the whole tree. */
uint64_t callgraph_min_weight(const struct callgraph *graph, double percent);

void callgraph_deinit(struct callgraph *graph);
