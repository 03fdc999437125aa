/* The ring of one CPU, into which perf events write their records. */
#pragma once

#include <linux/perf_event.h>

#include "core/buffer.h"
#include "sampler/harvest.h"

struct perf_ring {
	int fd; /* wakes a poller for each record */
	uint32_t cpu;
	struct perf_event_mmap_page *control;
	size_t mapped_size;
	struct buffer wrapped; /* a record that went round the end, in one piece */
};

/* An event of no type yet, disabled, whose records a ring can take and decode. */
struct perf_event_attr perf_ring_attr(void);

/* perf_event_open(2), for one thread on one CPU. */
int perf_open(const struct perf_event_attr *attr, uint32_t tid, uint32_t cpu);

/* @size is a power of two, and at least a page. @ring needs its deinit even if this fails. */
MUST_CHECK struct error *perf_ring_init(struct perf_ring *ring, uint32_t cpu, size_t size);
void perf_ring_deinit(struct perf_ring *ring);

MUST_CHECK struct error *perf_ring_drain(struct perf_ring *ring, struct harvest *harvest);
