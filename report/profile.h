/*
 * The profile, from which this folder draws every view: what each distinct stack cost, in each
 * thread and for each event.
 *
 * Samples become a report in four steps:
 *  - The profile's stage, a sink, adds each sample to the struct profile_stack with the same frames
 *    and the same context (thread, event and so on). It takes several recordings in turn, if they
 *    share its catalog. loader.h connects it, after a stage that keeps the totals (summary.h).
 *  - selection.h drops the stacks and frames that the user does not want.
 *  - calltree.h turns the frames into functions, inlined ones too, and merges the stacks into a
 *    tree. From that come a table (rows.h) and the callers or callees of a row (callgraph.h).
 *  - A view writes these to a stream, as text, a flame graph or another tool's format (export/).
 *    view_format.h lists the views; folded.c is the simplest.
 *
 * The profile holds frames and not names, because a name can arrive after the samples that use it.
 * So the later steps wait until all events are in.
 */
#pragma once

#include "core/catalog.h"
#include "core/chains.h"
#include "core/stage.h"
#include "report/keys.h"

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
	enum trigger_unit unit;
	enum trigger_kind kind;
	uint32_t recording; /* which of them, from 0, if they are kept apart */
	struct cost cost;
};

/* All that tells samples apart, other than their frames and times. */
struct profile_context {
	uint32_t pid;
	uint32_t tid;
	const char *comm;
	const char *cgroup; /* or NULL */
	uint32_t cpu;	    /* 0 unless CPUs are told apart; UINT32_MAX if not known */
	uint32_t event;	    /* an index */
	enum stack_end end;
	bool is_wait; /* the thread was off the CPU */

	/* Only if locks are told apart. profile_add_context() numbers them from 1. */
	uint32_t lock_number; /* 0 for none */
	struct wait_lock lock;
};

struct profile_stack {
	uint32_t context; /* an index */
	uint32_t chain;
	struct cost cost;
};

/* One sample. Time counts from the start, and each recording follows on the one before. */
struct profile_moment {
	uint64_t time_ns;
	uint64_t weight;
	uint32_t stack; /* an index */
};

/* One sample of a wait or a call. */
struct profile_length {
	struct length length; /* first, for vector_compare_keys() */
	uint64_t weight;
	uint32_t stack; /* an index */
};

/* Each vector is in the order of first appearance, and an index never changes. */
struct profile {
	struct catalog *catalog;
	VECTOR(struct profile_event) events;
	VECTOR(struct profile_context) contexts;
	VECTOR(struct profile_stack) stacks;
	struct chains chains;		       /* of the ids of frames, the outermost first */
	VECTOR(struct profile_moment) moments; /* only if they are kept */
	VECTOR(struct profile_length) lengths; /* the same */

	/* By stack, the chain that it had before machinery_hide(); or empty. */
	VECTOR(uint32_t) chains_with_machinery;

	/* For adding to it. */
	struct keys context_keys, lock_keys;
	struct map stack_index; /* from context and chain to the index plus one */
};

#define PROFILE_WALL_EVENT "wall-time"

struct profile_options {
	bool keep_moments; /* then memory grows with the samples, not just with distinct stacks */
	bool keep_lengths; /* the same, with those of waits and calls */
	bool keep_apart;   /* each recording has events of its own */
	bool by_cpu;	   /* samples of different CPUs are told apart */
	bool by_lock;	   /* and so are the waits for different locks */
	bool in_time;	   /* a sample of cycles at a frequency weighs the time between two */
	bool wall;	   /* so does any; the first CPU event and the waits are the only event */
};

/* A sink that builds a profile. @catalog is the pipeline's, and must outlive it. */
struct stage *profile_stage_new(struct catalog *catalog, const struct profile_options *options);
struct profile *profile_of(struct stage *stage);

/* These give the @index of the equal one, which they add if it is new. A stack adds its cost. */
MUST_CHECK bool profile_add_context(struct profile *profile, const struct profile_context *context,
				    uint32_t *index);
MUST_CHECK bool profile_add_stack(struct profile *profile, const struct profile_stack *stack,
				  uint32_t *index);
void profile_deinit(struct profile *profile);

static inline const struct profile_context *profile_context_of(const struct profile *profile,
							       const struct profile_stack *stack)
{
	return &profile->contexts.items[stack->context];
}

static inline const struct profile_event *profile_event_of(const struct profile *profile,
							   const struct profile_stack *stack)
{
	return &profile->events.items[profile_context_of(profile, stack)->event];
}

/* The innermost frame of @chain, which must not be empty. */
static inline const struct frame *profile_frame_of(const struct profile *profile, uint32_t chain)
{
	return profile->catalog->frames.items[chains_node(&profile->chains, chain)->item];
}
