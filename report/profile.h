/*
 * The profile: what each distinct stack cost, in each thread and for each event.
 *
 * It holds frames and not names, because a name can arrive after the samples that use it. Views
 * read it through a call tree (report/calltree.h) once all events are in. It can take several
 * recordings in turn, if they share its catalog.
 */
#pragma once

#include "core/catalog.h"
#include "core/chains.h"
#include "core/stage.h"

struct cost {
	uint64_t samples;
	uint64_t weight; /* the sum of their periods */
};

static inline void cost_add(struct cost *sum, struct cost more)
{
	sum->samples += more.samples;
	sum->weight += more.weight;
}

static inline double cost_percent(struct cost part, struct cost all)
{
	return all.weight ? 100.0 * (double)part.weight / (double)all.weight : 0;
}

/* The triggers of one name. */
struct profile_event {
	const char *name;
	bool counts_ns;
	struct cost cost;
};

/* All that tells samples apart, other than their frames and times. */
struct profile_context {
	uint32_t pid;
	uint32_t tid;
	const char *comm;
	const char *cgroup; /* or NULL */
	uint32_t event;	    /* an index */
	enum stack_end end;
};

struct profile_stack {
	uint32_t context; /* an index */
	uint32_t chain;
	struct cost cost;
};

/* Each vector is in the order of first appearance, and an index never changes. */
struct profile {
	struct catalog *catalog;
	VECTOR(struct profile_event) events;
	VECTOR(struct profile_context) contexts;
	VECTOR(struct profile_stack) stacks;
	struct chains chains; /* of the ids of frames, the outermost first */
};

/* A sink that builds a profile. @catalog is the pipeline's, and must outlive it. */
struct stage *profile_stage_new(struct catalog *catalog);
const struct profile *profile_of(const struct stage *stage);

/* Finds an event by its name, with or without modifiers such as ":u". The error lists them all. */
MUST_CHECK struct error *profile_find_event(const struct profile *profile, const char *name,
					    const struct profile_event **event);
