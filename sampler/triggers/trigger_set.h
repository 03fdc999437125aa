/*
 * The triggers of one recording. Each is a plan, completed from the options and then adjusted until
 * this kernel accepts it from this user. A wildcard in a probe's name gives several.
 */
#pragma once

#include "sampler/options.h"
#include "sampler/probes/probe.h"

struct resolved_trigger {
	struct trigger trigger;	     /* its name is owned */
	struct perf_event_attr attr; /* says what to count and how often, but not what to write */
	bool counts_cpu_time;	   /* its count is all of the CPU time that it is meant to sample */
	const struct probe *probe; /* if not NULL, its places say what to count */
	uint64_t wait_interval_ns;
	bool is_enabled; /* now; the enabler keeps this */
};

/* The weight of each sample, or 0 if the kernel varies it. */
static inline uint64_t resolved_trigger_period(const struct resolved_trigger *resolved)
{
	const struct trigger *trigger = &resolved->trigger;

	return trigger->kind == TRIGGER_CLOCK && trigger->frequency_hz
		       ? NS_PER_S / trigger->frequency_hz
		       : trigger->period;
}

struct trigger_set {
	VECTOR(struct resolved_trigger) triggers; /* by id */
	probe_list probes;			  /* in the order of their triggers */
	bool is_denied_kernel; /* some sample only user code, for lack of privilege */
};

/* Tries each trigger on each of @cpus, on dwprof itself. Probes are looked for in @pids. */
MUST_CHECK struct error *trigger_set_init(struct trigger_set *set,
					  const struct sampler_options *options,
					  const id_list *cpus, const id_list *pids);
void trigger_set_deinit(struct trigger_set *set);

/* The first trigger of this @kind, or NULL. */
const struct resolved_trigger *trigger_set_find(const struct trigger_set *set,
						enum trigger_kind kind);
