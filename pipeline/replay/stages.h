/* The stages that only the replay of a file adds to a pipeline. */
#pragma once

#include "formats/perf_data/metadata.h"
#include "pipeline/pipeline.h"

/* When it is finished, adds notes on what the recording lost, if that was anything. */
struct stage *loss_stage_new(struct notes *notes);

/* Hangs each waker's sample on its wait, to be filtered with it, and drops the wakers' trigger. */
struct stage *waker_stage_new(void);

/* Leaves each timed call the time outside its recursive calls, so that sums have that only once. */
struct stage *recursion_stage_new(void);

/*
 * Gives a build id to each mapping for which a perf.data has none, so that its module can be found.
 * It comes before the tracker. @written_ns is when the recording was last written to, or 0.
 */
struct stage *identify_stage_new(const struct pipeline *pipeline,
				 const struct perf_metadata *metadata, uint64_t written_ns);

/*
 * Gives frames the names that a perf.data stores, and the kernel's frames theirs. It comes before
 * the name stage. Without a path in @options it looks for the symbols of the kernel that was
 * sampled.
 */
struct stage *perf_name_stage_new(const struct pipeline_options *options,
				  const struct perf_metadata *metadata);

/*
 * Completes the stacks in a file of simpleperf's: it finds their Java frames, their frames in
 * symbol maps, and their roots. It comes just after the stage above, and leaves perf's own files
 * alone.
 */
struct stage *simpleperf_stage_new(const struct perf_metadata *metadata);

/* Whether the kernel that was sampled is a build of the one that is running. */
bool perf_is_of_our_kernel(const struct perf_metadata *metadata);
