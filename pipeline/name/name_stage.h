/*
 * The name stage gives each frame its function and its lines, and each symbol its demangled name.
 *
 * It sees to each only once: the catalog lists them in the order of their making, so the new ones
 * are those past a count. What it learns of a frame after that has been passed on goes out as an
 * EVENT_NAME.
 */
#pragma once

#include "pipeline/track/tracker.h"

struct stage *name_stage_new(const struct tracker *tracker);
