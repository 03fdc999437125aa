/*
 * The lock stage names the futex of each wait, if it is in a global variable. A recorder finds the
 * module and the variable. A reader only looks for the names that the recorder could not find.
 */
#pragma once

#include "pipeline/track/tracker.h"

/* It comes before the name stage, which demangles its symbols. */
struct stage *lock_stage_new(const struct tracker *tracker);
