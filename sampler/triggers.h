/*
 * Turns the names of events, as perf spells them, into plans for triggers.
 *
 * Each kind of event has a file of its own with a trigger_parser, which triggers.c lists.
 */
#pragma once

#include <linux/perf_event.h>

#include "core/event.h"
#include "core/vector.h"

enum trigger_level {
	LEVEL_USER = 1,
	LEVEL_KERNEL = 2,
	LEVEL_HYPERVISOR = 4,
};

enum trigger_role {
	ROLE_SAMPLES,
	ROLE_WAITS, /* with BPF these two have no perf events */
	ROLE_WAKERS,
};

/* What a name asks for, before the kernel has been asked. */
struct trigger_plan {
	char *name;		     /* owned */
	struct perf_event_attr attr; /* what to count, and how often unless that is left at 0 */
	enum trigger_role role;
	struct probe_request *probe; /* owned: the tracepoints or probes to find; or NULL */
	uint64_t wait_interval_ns;   /* shorter waits are sampled; 0 leaves that to their rate */
	unsigned levels;	     /* those that the name asks for, or 0 */
	bool has_modifiers;
	bool wants_most_precision;
	bool counts_ns;
	bool runs_globally; /* its program runs for every thread, and must ask filter_admits() */
};

typedef VECTOR(struct trigger_plan) trigger_plans;

/* Adds the plans that one event's @name stands for, or none if it is of another kind. */
typedef struct error *trigger_parser(const char *name, trigger_plans *plans);

/* Adds the plans for a list of names, such as "cycles:u,page-faults/period=10/". */
MUST_CHECK struct error *triggers_parse(const char *list, trigger_plans *plans);

/* For a parser: adds @plan, with a copy of @name. */
MUST_CHECK struct error *triggers_add(trigger_plans *plans, const char *name,
				      struct trigger_plan plan);

void triggers_deinit(trigger_plans *plans);
