#include "sampler/bpf/generated_regions.h"

#include "tests/support/unit.h"

static bool add(struct generated_regions *regions, uint64_t start_mib, uint64_t end_mib)
{
	return generated_regions_add(regions,
				     (struct generated_region){ start_mib * MIB, end_mib * MIB });
}

TEST(generated_regions_grow_by_the_smallest_gap)
{
	struct generated_regions regions = { 0 };

	ck_assert(add(&regions, 10, 11) && add(&regions, 11, 12) && add(&regions, 30, 31));
	ck_assert(add(&regions, 50, 51) && add(&regions, 70, 71) && add(&regions, 45, 46));
	ck_assert(!add(&regions, 10, 12));
	ck_assert(!add(&regions, 45, 51));
	ck_assert(!add(&regions, 70, 71));
	ck_assert(add(&regions, 20, 21));
}
