/*
 * One event of a profile as a tree of functions, from the outermost down: what views are made of.
 *
 * The root's children are groups of threads, and every node below those is a function. A node
 * comes after its parent in the vector, so sums need no recursion; calltree_next() needs none
 * either.
 */
#pragma once

#include "report/functions.h"
#include "report/profile.h"
#include "report/sort_key.h"

/* The root is nobody's child or sibling, so its index also means "no node". */
#define CALLTREE_ROOT 0
#define CALLTREE_NONE 0

struct calltree_node {
	uint32_t parent;
	uint32_t item; /* the number of a group or of a function */
	uint32_t first_child;
	uint32_t next_sibling;
	struct cost self;  /* of the stacks that end here */
	struct cost total; /* of those, and of all that pass through */
};

struct calltree_options {
	uint32_t group_by; /* a mask of sort keys, of which those that describe a thread count */
	enum function_identity identity;
	bool no_inline;
	bool fold_recursion; /* a function that calls itself directly is one node */
	bool mark_broken;    /* stacks that are not whole gather under a marker with the reason */
};

/* Where a stack of the profile is in the tree. Both are CALLTREE_NONE if it is not. */
struct calltree_place {
	uint32_t group; /* the node */
	uint32_t leaf;
};

struct calltree {
	VECTOR(struct calltree_node) nodes;
	/* For each group, one of its contexts: the latest of a main thread, or else the first. */
	VECTOR(const struct profile_context *) groups;
	struct functions functions;
	VECTOR(struct calltree_place) places; /* by the index of a stack */
};

/* Fills in @tree, which starts as zeros. @event is one of the profile's, or NULL for all. */
MUST_CHECK struct error *calltree_build(struct calltree *tree, const struct profile *profile,
					const struct profile_event *event,
					const struct calltree_options *options);

/* Gives the nodes the costs of @event alone, which leaves some with none. */
void calltree_weigh(struct calltree *tree, const struct profile *profile,
		    const struct profile_event *event);

/* Orders each node's children by name, and the groups by their thread's name. */
MUST_CHECK struct error *calltree_sort_by_name(struct calltree *tree);
void calltree_deinit(struct calltree *tree);

static inline const struct calltree_node *calltree_at(const struct calltree *tree, uint32_t node)
{
	return &tree->nodes.items[node];
}

/* False for the root and for groups. */
static inline bool calltree_is_function(const struct calltree *tree, uint32_t node)
{
	return calltree_at(tree, node)->parent != CALLTREE_ROOT;
}

/* NULL for the root and for groups. */
static inline const struct function *calltree_function(const struct calltree *tree, uint32_t node)
{
	return calltree_is_function(tree, node)
		       ? &tree->functions.all.items[calltree_at(tree, node)->item]
		       : NULL;
}

/* Whether @node is a kernel function that user code leads to. */
static inline bool calltree_enters_kernel(const struct calltree *tree, uint32_t node)
{
	const struct function *callee = calltree_function(tree, node);
	const struct function *caller = calltree_function(tree, calltree_at(tree, node)->parent);

	return callee && caller && callee->kind == FRAME_KERNEL && caller->kind != FRAME_KERNEL;
}

/* The name of a function, or of a group's thread. */
const char *calltree_name(const struct calltree *tree, uint32_t node);

/*
 * The node after @node in a depth-first walk from the root, or CALLTREE_NONE. It adjusts @depth,
 * which is 0 at the root and 1 at a group.
 */
uint32_t calltree_next(const struct calltree *tree, uint32_t node, uint32_t *depth);
