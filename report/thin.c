#include "report/thin.h"

#include "core/cleanup.h"

struct entry {
	uint64_t key; /* the number of its group, and then its chain's rank */
	const struct profile_stack *stack;
};

/* Systematic sampling: a stack is chosen whenever the running weight reaches another step. */
struct chooser {
	uint64_t step;
	uint64_t progress;	      /* since the last step */
	struct profile_stack pending; /* the latest, with all the cost since the last choice */
};

/* Gives each chain its place in a depth-first walk of the call tree. */
static uint32_t *rank_chains(const struct chains *chains)
{
	size_t count = chains->nodes.count;
	OWNED(free) uint32_t *below = calloc(count + 1, sizeof(*below));
	uint32_t *ranks = below ? calloc(count + 1, sizeof(*ranks)) : NULL;

	if (!ranks)
		return NULL;
	for (size_t chain = count; chain; chain--)
		below[chains_node(chains, chain)->parent] += below[chain] + 1;
	/* Each child takes the last of the places that are still free below its parent. */
	for (size_t chain = 1; chain <= count; chain++) {
		uint32_t parent = chains_node(chains, chain)->parent;

		below[parent] -= below[chain] + 1;
		ranks[chain] = ranks[parent] + 1 + below[parent];
	}
	return ranks;
}

static bool list_in_order(const struct profile *profile, struct entry *entries)
{
	OWNED(free) uint32_t *ranks = rank_chains(&profile->chains);
	CLEANUP(keys_deinit) struct keys groups = { 0 };

	if (!ranks)
		return false;
	for (size_t i = 0; i < profile->stacks.count; i++) {
		const struct profile_stack *stack = &profile->stacks.items[i];
		const struct profile_context *context = profile_context_of(profile, stack);
		struct key key = { { (uintptr_t)context->cgroup, (uintptr_t)context->comm,
				     context->end } };
		uint32_t group;

		if (!keys_number(&groups, key, &group))
			return false;
		entries[i] = (struct entry){ (uint64_t)group << 32 | ranks[stack->chain], stack };
	}
	qsort(entries, profile->stacks.count, sizeof(*entries), vector_compare_keys);
	return true;
}

static bool keep_pending(struct chooser *chooser, struct profile *thinned)
{
	struct profile_stack stack = chooser->pending;

	chooser->pending.cost = (struct cost){ 0 };
	return !stack.cost.samples || vector_push(&thinned->stacks, stack);
}

static bool offer(struct chooser *chooser, const struct profile_stack *stack,
		  struct profile *thinned)
{
	struct cost carried = chooser->pending.cost;

	if (stack->cost.weight >= chooser->step)
		return vector_push(&thinned->stacks, *stack);
	chooser->pending = *stack;
	cost_add(&chooser->pending.cost, carried);
	chooser->progress += stack->cost.weight;
	if (chooser->progress < chooser->step)
		return true;
	chooser->progress -= chooser->step;
	return keep_pending(chooser, thinned);
}

bool thin_stacks(const struct profile *profile, uint64_t parts, struct profile *thinned)
{
	OWNED(free) struct entry *entries = calloc(profile->stacks.count + 1, sizeof(*entries));
	CLEANUP(vector_deinit) VECTOR(struct chooser) choosers = { 0 }; /* by event */

	thinned->stacks.count = 0;
	if (!entries || !list_in_order(profile, entries) ||
	    !vector_extend(&choosers, profile->events.count))
		return false;
	for (size_t i = 0; i < choosers.count; i++)
		choosers.items[i].step = profile->events.items[i].cost.weight / parts + 1;
	for (size_t i = 0; i < profile->stacks.count; i++) {
		const struct profile_stack *stack = entries[i].stack;

		if (!offer(&choosers.items[profile_context_of(profile, stack)->event], stack,
			   thinned))
			return false;
	}
	vector_for_each(chooser, &choosers) {
		if (!keep_pending(chooser, thinned))
			return false;
	}
	return true;
}
