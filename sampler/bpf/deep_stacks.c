#include "sampler/bpf/deep_stacks.h"

#include "core/stack_pages.h"

/* A smaller stack is cheaper to copy in one piece. */
#define MIN_DEEP_BYTES (128 * KIB)
#define LIFETIME_NS NS_PER_S

static struct snapshot_range *largest_range(struct snapshot *snapshot)
{
	struct snapshot_range *largest = &snapshot->ranges[0];

	for (uint32_t i = 1; i < snapshot->range_count; i++) {
		if (snapshot->ranges[i].size > largest->size)
			largest = &snapshot->ranges[i];
	}
	return largest;
}

struct error *deep_stacks_share(struct deep_stacks *stacks, const struct event *event,
				struct snapshot *snapshot, size_t *new_bytes)
{
	struct deep_stack *slot = &stacks->slots[event->tid % DEEP_STACKS_SLOTS];
	struct snapshot_range *range = largest_range(snapshot);

	/* A stack with no known end is a fibre's, and the thread's next sample is on another. */
	if (!snapshot->range_count || !snapshot->live_bytes || range->size < MIN_DEEP_BYTES)
		return NULL;
	range->pages = stack_pages_new(range, slot->pages, new_bytes);
	TRY_ALLOC(range->pages);
	range->bytes = NULL;
	stack_pages_release(slot->pages);
	*slot = (struct deep_stack){ range->pages, event->time_ns };
	return NULL;
}

void deep_stacks_expire(struct deep_stacks *stacks, uint64_t now_ns)
{
	for (size_t i = 0; i < DEEP_STACKS_SLOTS; i++) {
		struct deep_stack *slot = &stacks->slots[i];

		if (slot->pages && slot->time_ns + LIFETIME_NS < now_ns)
			stack_pages_release(TAKE(slot->pages));
	}
}

void deep_stacks_deinit(struct deep_stacks *stacks)
{
	deep_stacks_expire(stacks, UINT64_MAX);
}
