#include "sampler/bpf/generated_regions.h"

/* Compilers map their memory piece by piece, mostly from one reservation. */
#define MAX_GAP (64 * KIB)

static uint64_t gap_between(struct generated_region a, struct generated_region b)
{
	return excess(MAX(a.start, b.start), MIN(a.end, b.end));
}

bool generated_regions_add(struct generated_regions *regions, struct generated_region added)
{
	struct generated_region *nearest = regions->each;

	for (size_t i = 0; i < GENERATED_REGION_COUNT; i++) {
		struct generated_region *region = &regions->each[i];

		if (added.start >= region->start && added.end <= region->end)
			return false;
		if (!region->end && (!i || gap_between(*nearest, added) > MAX_GAP)) {
			*region = added;
			return true;
		}
		if (region->end && gap_between(*region, added) < gap_between(*nearest, added))
			nearest = region;
	}
	*nearest = (struct generated_region){ MIN(nearest->start, added.start),
					      MAX(nearest->end, added.end) };
	return true;
}
