/* The default report, cut to a screen or two: the hottest functions, then one call tree. */
#pragma once

#include "report/view.h"

MUST_CHECK struct error *overview_write(const struct view *view, const struct profile_event *event,
					struct output *output);
