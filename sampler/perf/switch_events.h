/* --switch-events: a dummy perf event that reports when a target enters or leaves a CPU. */
#pragma once

#include "sampler/perf/perf_group.h"

/* All zeros is one that is not in use. */
struct switch_events {
	struct perf_group events;
	perf_rings rings; /* of their own, so that they cannot crowd out the mappings */
};

/* Opens a ring for each of @cpus. The events are yet to be opened. */
MUST_CHECK struct error *switch_events_init(struct switch_events *switches, const id_list *cpus);
void switch_events_deinit(struct switch_events *switches);

MUST_CHECK struct error *switch_events_drain(struct switch_events *switches,
					     struct drain_round *round);
