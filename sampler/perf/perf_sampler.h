/*
 * The perf backend: the kernel itself copies registers and stack into a ring for each CPU.
 *
 * It works on Linux 4.14, and needs no privilege.
 */
#pragma once

#include "core/map.h"
#include "sampler/perf/perf_ring.h"

/* Holds one sample of the largest size. */
#define PERF_SAMPLER_MIN_RING_BYTES (128 * KIB)

/* All zeros is one that is not in use. */
struct perf_sampler {
	uint32_t stack_bytes;
	uint32_t max_depth; /* of a chain that the kernel walks */
	perf_rings rings;
	VECTOR(struct perf_event_attr) attrs; /* by trigger */
	struct map triggers;		      /* by a perf event's id: its trigger's id plus one */
	uint32_t wait_trigger; /* the one that asks for records of context switches, if any */
	uint64_t reported_lost;
	uint64_t total_lost; /* by the events' own count, once they have stopped; or 0 */
};

MUST_CHECK struct error *perf_sampler_init(struct perf_sampler *sampler,
					   const struct sampler_options *options);
void perf_sampler_deinit(struct perf_sampler *sampler);

/* Adds the trigger with the next id, and sets in its @attr what its samples are to hold. */
MUST_CHECK struct error *perf_sampler_add(struct perf_sampler *sampler,
					  struct perf_event_attr *attr);

/* Says that the perf event @fd, and those that inherit it, belong to @trigger. */
MUST_CHECK struct error *perf_sampler_identify(struct perf_sampler *sampler, int fd,
					       uint32_t trigger);

MUST_CHECK struct error *perf_sampler_drain(struct perf_sampler *sampler,
					    struct drain_round *round);
