/*
 * The unwind stage makes one stack of a sample's kernel chain and its snapshot or user chain.
 *
 * The unwinder walks the snapshot, and asks the process's runtimes about their own frames. They
 * then replace those with their languages' frames. If a live stack ends for want of a mapping, the
 * stage has /proc checked, and unwinds the sample once more before it passes it on.
 */
#pragma once

#include "pipeline/track/tracker.h"

struct stage *unwind_stage_new(struct tracker *tracker);
