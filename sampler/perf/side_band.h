/* The side band: a perf event that counts nothing, and brings mappings, forks, execs and exits. */
#pragma once

#include "sampler/perf/perf_group.h"

/* A ring of this size is enough for all but storms. */
#define SIDE_BAND_RING_BYTES (256 * KIB)

struct side_band {
	struct perf_group events;
	uint64_t told_lost;	/* the sum of the kernel's PERF_RECORD_LOST */
	uint64_t reported_lost; /* the sum of the EVENT_LOSS that were made */
};

/* One whose events are yet to be opened. */
struct side_band side_band_new(void);

/* Opens rings for it, of up to @most_bytes each. They wake a poller only when they are filling. */
MUST_CHECK struct error *side_band_open_rings(perf_rings *rings, const id_list *cpus,
					      size_t most_bytes);

/* Takes what its @rings hold, and the count of the records that found no room. */
MUST_CHECK struct error *side_band_drain(struct side_band *side_band, perf_rings *rings,
					 struct drain_round *round);
