/*
 * Turns allocations and frees into the two events of `record --heap`. It comes after the names.
 *
 * An allocation's stack loses the frames of the allocator, so that its leaf is the line that asked
 * for the block, and no stack keeps those of the preloaded library. Each block is then held until
 * its free. Those that are left when their process ends, or the recording, become samples again.
 */
#pragma once

#include "pipeline/track/tracker.h"

/* The most frames that a stack can lose here. */
#define HEAP_STAGE_OWN_FRAMES 12

/* @max_stack and @skip are as in struct pipeline_options, and apply to what is left of a stack. */
struct stage *heap_stage_new(const struct tracker *tracker, uint32_t max_stack, uint32_t skip);

/* Gives the samples of all live blocks, for a file that ends at @time_ns. They stay live. */
MUST_CHECK struct error *heap_stage_end_file(struct stage *stage, uint64_t time_ns);
