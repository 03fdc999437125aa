/* Makes a profile of fewer stacks and the same total cost, as a lower rate of sampling would. */
#pragma once

#include "report/profile.h"

/*
 * Fills @thinned->stacks with at most @parts of the stacks of each event of @profile.
 *
 * A stack with over 1/@parts of its event's weight keeps its own cost. Of the others some are
 * chosen, each with a chance in proportion to its weight, and take on the cost of those beside them
 * in the call tree. So for threads of one name and cgroup, the weight under any node of that tree
 * changes by at most 1/@parts of the event's. Returns false without memory.
 */
MUST_CHECK bool thin_stacks(const struct profile *profile, uint64_t parts, struct profile *thinned);
