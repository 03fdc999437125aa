/* A profile with a catalog of its own, to which other profiles are added. All zeros is empty. */
#pragma once

#include "report/profile.h"

struct merged_profile {
	struct profile profile;
	struct catalog catalog;
};

/*
 * Copies all that @from holds, so that it may then be freed. Events match by their index. A frame
 * keeps the name that it came with first. Afterwards @merged must not move.
 */
MUST_CHECK struct error *merged_profile_add(struct merged_profile *merged,
					    const struct profile *from);
void merged_profile_deinit(struct merged_profile *merged);
