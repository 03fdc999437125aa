/*
 * A resolver runs the live stages on demand, for samples that someone else has taken.
 *
 * The samples may come in any order. Each meets its process's mappings as they were told, as they
 * were followed, or else as /proc lists them. Calls come one at a time.
 */
#pragma once

#include "pipeline/pipeline.h"

#define RESOLVER_ALL_PROCESSES UINT32_MAX

struct resolver;

/*
 * @sink gets each sample with its addresses, and other events, which may come from another thread.
 * So may notes. A space that was left is kept for @history_ns.
 */
MUST_CHECK struct error *resolver_new(const struct pipeline_options *options, uint64_t history_ns,
				      struct stage *sink, struct resolver **resolver);
void resolver_free(struct resolver *resolver);
DEFINE_OWNED(struct resolver, resolver_free)

/* With its descendants. */
MUST_CHECK struct error *resolver_follow(struct resolver *resolver, uint32_t pid);

MUST_CHECK struct error *resolver_tell(struct resolver *resolver, uint32_t pid,
				       const struct mapping_event *mapping);
void resolver_forget(struct resolver *resolver, uint32_t pid);

/* Unless @is_visible, the event's ids are another PID namespace's: only what was told applies. */
MUST_CHECK struct error *resolver_unwind(struct resolver *resolver, struct event *event,
					 bool is_visible);

struct address_query {
	uint32_t pid;
	uint64_t time_ns; /* or 0 for the process's last moment */
	const uint64_t *addresses;
	uint32_t count;
	uint32_t first_return; /* the index from which they are return addresses */
};

/* The sink gets a sample with a frame for each address. */
MUST_CHECK struct error *resolver_name(struct resolver *resolver,
				       const struct address_query *query);
