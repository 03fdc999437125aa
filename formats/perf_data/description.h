/* What a written perf.data says of its recording: the triggers, and the "features". */
#pragma once

#include "core/catalog.h"
#include "formats/perf_data/encode.h"

struct described_trigger {
	struct perf_event_attr attr;
	const char *name;
	const char *format;
};

/* All zeros is an empty one. */
struct perf_description {
	struct header header;
	uint64_t start_ns;
	VECTOR(struct described_trigger) triggers;
	uint64_t first_sample_ns, last_sample_ns;
	struct buffer build_ids;
	VECTOR(bool) has_module; /* by id */
	struct catalog strings;
};

/* Keeps what it needs of any event. */
MUST_CHECK struct error *perf_description_update(struct perf_description *description,
						 const struct event *event);

/* Adds the contents of a feature; or nothing, if there is nothing to say. */
void perf_description_encode(const struct perf_description *description, enum perf_feature feature,
			     struct buffer *to);

void perf_description_deinit(struct perf_description *description);
