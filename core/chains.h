/*
 * Sequences of ids interned as a prefix tree, so that a whole stack becomes one number.
 *
 * A chain is a node: an item, and the chain of its callers. Nodes are numbered from 1 in the order
 * of their making, so a parent comes before its children. All zeros is an empty set.
 */
#pragma once

#include "core/map.h"
#include "core/vector.h"

#define CHAIN_EMPTY 0

struct chain_node {
	uint32_t parent;
	uint32_t item;
};

struct chains {
	VECTOR(struct chain_node) nodes;
	struct map index;
};

static inline const struct chain_node *chains_node(const struct chains *chains, uint32_t chain)
{
	return &chains->nodes.items[chain - 1];
}

/* The chain that is @parent and then @item, or CHAIN_EMPTY when memory has run out. */
static inline uint32_t chains_extend(struct chains *chains, uint32_t parent, uint32_t item)
{
	uint64_t key = map_key(parent, item);
	uint32_t chain = map_get_number(&chains->index, key);

	if (likely(chain))
		return chain;
	if (chains->nodes.count == UINT32_MAX ||
	    !vector_push(&chains->nodes, (struct chain_node){ parent, item }) ||
	    !map_set_number(&chains->index, key, chains->nodes.count))
		return CHAIN_EMPTY;
	return chains->nodes.count;
}

static inline void chains_deinit(struct chains *chains)
{
	vector_deinit(&chains->nodes);
	map_deinit(&chains->index);
}
