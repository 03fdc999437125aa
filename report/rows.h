/* A call tree as a table: what each distinct value of the sort keys cost. */
#pragma once

#include "report/callgraph.h"
#include "report/columns.h"

struct row {
	const struct profile_context *context; /* only what the keys name holds for the whole row */
	const struct function *function;       /* the same */
	struct cost self;
	struct cost children; /* of the stacks that hold it, each once however often it recurs */
	uint32_t min_depth;   /* how near to the root it comes */
	uint32_t first_node;
	bool shows_lock_pid; /* the rows have locks of several processes, and no key says which */
};

/* What a node of the tree is to its row. */
struct row_link {
	uint32_t next_node; /* of the same row, or CALLTREE_NONE */
	bool is_outermost;  /* no node of the same row is above it */
};

struct rows {
	const char *symbols; /* names with commas between: only these functions count; or NULL */
	uint32_t keys;
	/* The rows are ordered by their cost with callees, and not by their own. */
	bool by_children;
	VECTOR(struct row) all;
	VECTOR(struct row_link) links; /* by node */
};

/* @rows starts as zeros, but for its symbols. @tree must be grouped by the same mask of @keys. */
MUST_CHECK struct error *rows_build(struct rows *rows, const struct calltree *tree, uint32_t keys);

/* Puts the costliest first, and among equals a caller before its callees. */
void rows_sort(struct rows *rows, bool by_children);

/* The cost that the rows are ordered by. */
static inline struct cost rows_cost(const struct rows *rows, const struct row *row)
{
	return rows->by_children ? row->children : row->self;
}

/* How many of the sorted rows have samples, and cost at least @percent of @all. */
size_t rows_count_from(const struct rows *rows, double percent, struct cost all);

/* Lays out the callees or the callers of @row in @graph, which is of the same tree. */
MUST_CHECK struct error *rows_lay_out_graph(const struct rows *rows, const struct row *row,
					    enum callgraph_walk walk, uint64_t min_weight,
					    struct callgraph *graph);

/* Orders the first @count by each of @columns in turn: names and ids rising, and costs falling. */
void rows_sort_by_columns(struct rows *rows, size_t count, const struct columns *columns);

void rows_deinit(struct rows *rows);
