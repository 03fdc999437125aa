/*
 * Wakes the reader when a target maps code, so that the file is opened while its process has it.
 *
 * Each wake-up costs the target an interrupt, and a ring's threshold for one cannot be changed. So
 * the side band's rings wake nobody until they fill, and the alert is a second event whose records
 * are never read: each one wakes the reader. In a storm of records its rings are paused, and a
 * timer wakes the reader instead.
 */
#pragma once

#include "sampler/perf/perf_group.h"

struct mapping_alert {
	struct perf_group events;
	perf_rings rings;
	int timer_fd;
	bool is_paused;
	uint64_t exec_ns; /* when a target last called exec */
	uint64_t seen_ns;
	uint64_t seen_bytes;   /* that the side band had written by then */
	uint64_t excess_bytes; /* of those, what came faster than the calm rate */
};

#define MAPPING_ALERT_INIT ((struct mapping_alert){ .timer_fd = -1 })

/* Opens a ring for each of @cpus, and the timer. The events are yet to be opened. */
MUST_CHECK struct error *mapping_alert_init(struct mapping_alert *alert, const id_list *cpus);
void mapping_alert_deinit(struct mapping_alert *alert);

/* Takes note of the targets' events in a drained @batch. */
void mapping_alert_follow(struct mapping_alert *alert, const struct batch *batch);

/* Arranges the next wake-up. Call it before each round of draining @side_rings begins. */
MUST_CHECK struct error *mapping_alert_rearm(struct mapping_alert *alert,
					     const perf_rings *side_rings, uint64_t now_ns);
