/* What Android's simpleperf says of a recording, beyond what perf would. */
#pragma once

#include "formats/perf_data/attrs.h"

/* All zeros is an empty one. */
struct simpleperf_info {
	const char *version;		  /* interned, or NULL */
	uint64_t pointer_auth_mask;	  /* as in a header */
	uint64_t lost_in_kernel;	  /* the total of the kernel's own reports */
	uint64_t losses[LOSS_KIND_COUNT]; /* in simpleperf's buffer, of which no record tells */

	/* The latest sample for which the file says why its unwinding failed. */
	uint64_t failure_ns;
	enum stack_end failure;
};

/* Reads SIMPLEPERF_FEATURE_META_INFO. It names @attrs, and marks the one of --trace-offcpu. */
MUST_CHECK struct error *simpleperf_info_parse(struct simpleperf_info *info, struct cursor feature,
					       struct perf_attrs *attrs, struct catalog *catalog);

/* Takes the body of a SIMPLEPERF_UNWINDING_RESULT, which comes just before its sample. */
void simpleperf_info_take_failure(struct simpleperf_info *info, struct cursor body);

/* Why the user chain of the sample @event ends, unless that is at a root. */
enum stack_end simpleperf_info_chain_end(const struct simpleperf_info *info,
					 const struct event *event);
