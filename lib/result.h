/* A sample in the form that the public header gives it. All zeros is an empty one. */
#pragma once

#include "core/event.h"
#include "core/vector.h"
#include "lib/dwprof.h"

struct result {
	struct dwprof_sample sample;
	VECTOR(struct dwprof_frame) frames;
	bool omits_lines;
};

/* Takes an EVENT_SAMPLE that has its addresses. The strings stay the catalog's. */
MUST_CHECK struct error *result_set(struct result *result, const struct event *event);
void result_deinit(struct result *result);
