/* The stages that a perf.data needs beyond the common ones: it holds no code, and few names. */
#pragma once

#include "formats/perf_data/metadata.h"
#include "pipeline/pipeline.h"

/*
 * Gives a build id to each mapping for which the file has none, so that its module can be found.
 * It comes before the tracker. @written_ns is when the recording was last written to, or 0.
 */
struct stage *identify_stage_new(const struct pipeline *pipeline,
				 const struct perf_metadata *metadata, uint64_t written_ns);

/*
 * Gives frames the names that the file stores, and the kernel's frames theirs. It comes before the
 * name stage. Without a path in @options it looks for the symbols of the kernel that was sampled.
 */
struct stage *perf_name_stage_new(const struct pipeline_options *options,
				  const struct perf_metadata *metadata);

/* Whether the kernel that was sampled is a build of the one that is running. */
bool perf_is_of_our_kernel(const struct perf_metadata *metadata);
