/*
 * The waits of `perf record --off-cpu`, which a BPF program of perf's measures.
 *
 * perf sums them by thread and stack, and writes the sums at the end of the file. Since Linux 6.16
 * it writes a long wait at once instead, and keeps the facts of both kinds in a sample's raw data.
 */
#pragma once

#include "formats/perf_data/attrs.h"
#include "formats/perf_sample.h"

/* The sums have made-up times from here on, so that they are sorted last. */
#define PERF_WAIT_SUMS_TIME_NS (UINT64_MAX << 32)

/* All zeros is an empty one. */
struct perf_waits {
	struct map pids; /* by tid */
	VECTOR(uint64_t) chain;
};

/* Follows which process each thread is in. It takes any event that is no sample. */
MUST_CHECK struct error *perf_waits_follow(struct perf_waits *waits, const struct event *event);

/*
 * Replaces the thread, period, chain and cgroup of @decoded with those in its raw data. The chain
 * is valid until the next call.
 */
MUST_CHECK struct error *perf_waits_decode(struct perf_waits *waits, struct perf_sample *decoded,
					   bool *is_damaged);

void perf_waits_deinit(struct perf_waits *waits);
