/* A profile's samples, thread by thread and in the order of their times: what viewers import. */
#pragma once

#include "report/view.h"

struct timeline_sample {
	uint64_t time_ns;
	uint64_t weight;
	uint32_t leaf; /* a node of the tree */
	uint32_t group;
};

struct timeline_thread {
	const struct profile_context *context;
	uint32_t node;
	const struct timeline_sample *samples;
	size_t sample_count;
};

/* All zeros is an empty one. */
struct timeline {
	struct calltree tree;
	VECTOR(struct timeline_sample) samples;
	VECTOR(struct timeline_thread) threads;
};

/* The view's profile must have kept its moments. */
MUST_CHECK struct error *timeline_build(struct timeline *timeline, const struct view *view,
					const struct profile_event *event);
void timeline_deinit(struct timeline *timeline);
