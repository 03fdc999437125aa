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
	struct map index; /* of the nodes that do not come just after their parents */
};

static inline const struct chain_node *chains_node(const struct chains *chains, uint32_t chain)
{
	return &chains->nodes.items[chain - 1];
}

/*
 * The chain that is @parent and then @item, or CHAIN_EMPTY when memory has run out. The new end of
 * a stack becomes a run of nodes, so most steps go to the next node and need no look-up.
 */
static inline uint32_t chains_extend(struct chains *chains, uint32_t parent, uint32_t item)
{
	bool is_last = parent == chains->nodes.count;
	uint64_t key = map_key(parent, item);

	if (!is_last) {
		const struct chain_node *next = chains_node(chains, parent + 1);
		uint32_t chain = next->parent == parent && next->item == item
					 ? parent + 1
					 : map_get_number(&chains->index, key);

		if (chain)
			return chain;
	}
	if (chains->nodes.count == UINT32_MAX ||
	    !vector_push(&chains->nodes, (struct chain_node){ parent, item }) ||
	    (!is_last && !map_set_number(&chains->index, key, chains->nodes.count)))
		return CHAIN_EMPTY;
	return chains->nodes.count;
}

static inline void chains_deinit(struct chains *chains)
{
	vector_deinit(&chains->nodes);
	map_deinit(&chains->index);
}
