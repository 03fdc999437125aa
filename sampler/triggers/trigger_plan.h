/* A plan is the trigger that an event's name asks for, before the kernel has agreed to it. */
#pragma once

#include <linux/perf_event.h>

#include "core/event.h"
#include "core/vector.h"

enum trigger_level {
	LEVEL_USER = 1,
	LEVEL_KERNEL = 2,
	LEVEL_HYPERVISOR = 4,
};

struct trigger_plan {
	char *name;		     /* owned */
	struct perf_event_attr attr; /* what to count, and how often unless that is left at 0 */
	enum trigger_kind kind;
	enum trigger_unit unit;
	struct probe_request *probe; /* owned: the tracepoints or probes to find; or NULL */
	uint64_t wait_interval_ns;   /* shorter waits are sampled; 0 leaves that to their rate */
	unsigned levels;	     /* those that the name asks for, or 0 */
	bool has_modifiers;
	bool wants_most_precision;
	bool runs_globally; /* its program runs for every thread, and must ask filter_admits() */
};

typedef VECTOR(struct trigger_plan) trigger_plans;

/* Adds @plan, with a copy of @name. */
MUST_CHECK struct error *trigger_plans_add(trigger_plans *plans, const char *name,
					   struct trigger_plan plan);
bool trigger_plans_have(const trigger_plans *plans, enum trigger_kind kind);
void trigger_plans_deinit(trigger_plans *plans);

/* Adds the plans that one event's @name stands for, or none if another parser must take it. */
typedef struct error *trigger_parser(const char *name, trigger_plans *plans);
