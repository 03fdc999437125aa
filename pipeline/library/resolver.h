/*
 * A resolver runs a pipeline on demand, for samples that someone else has taken. They may come in
 * any order, within the history that the options ask for. Calls come one at a time.
 */
#pragma once

#include "pipeline/pipeline.h"
#include "sampler/watch.h"

struct resolver;

/*
 * @sink gets each sample with its addresses, and other events, which may come from another thread.
 * So may notes.
 */
MUST_CHECK struct error *resolver_new(const struct pipeline_options *options, struct stage *sink,
				      struct resolver **resolver);
void resolver_free(struct resolver *resolver);
DEFINE_OWNED(struct resolver, resolver_free)

/* Follows a process and its descendants, or WATCH_ALL. */
MUST_CHECK struct error *resolver_follow(struct resolver *resolver, uint32_t pid);

MUST_CHECK struct error *resolver_tell(struct resolver *resolver, uint32_t pid,
				       const struct mapping_event *mapping);
MUST_CHECK struct error *resolver_forget(struct resolver *resolver, uint32_t pid);

/* From now on, describes the processes' runtimes in another tool's BPF map. */
MUST_CHECK struct error *resolver_describe(struct resolver *resolver, int map_fd,
					   uint32_t pid_namespace);

/* Gives the sink the sample @event, unwound and named. */
MUST_CHECK struct error *resolver_take(struct resolver *resolver, struct event *event);
