/* Where a recording in progress goes: a sink that can start afresh between two events. */
#pragma once

#include "core/stage.h"

struct live_output {
	struct stage *sink;

	/* Whether the file is to end at @time_ns. Optional, and asked ten times a second. */
	bool (*is_due)(struct live_output *output, uint64_t time_ns);

	/* Ends the file, which has had every event up to @time_ns, and begins the next. */
	struct error *(*switch_file)(struct live_output *output, uint64_t time_ns);

	/* Whether the recording is to end for its size. Optional, and asked as often. */
	bool (*is_full)(struct live_output *output);
};
