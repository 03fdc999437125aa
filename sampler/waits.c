#include "sampler/waits.h"

#include <errno.h>
#include <string.h>

#include "core/text.h"

/* This is the event that the perf backend samples. BPF follows the scheduler's tracepoints. */
static struct trigger_plan plan_of(enum trigger_role role)
{
	return (struct trigger_plan){
		.attr = { .type = PERF_TYPE_SOFTWARE,
			  .config = PERF_COUNT_SW_CONTEXT_SWITCHES,
			  .sample_period = 1 },
		.role = role,
		.levels = LEVEL_USER | LEVEL_KERNEL,
		.counts_ns = true,
		.runs_globally = true,
	};
}

struct error *waits_parse(const char *name, trigger_plans *plans)
{
	size_t length = strlen(TRIGGER_OFF_CPU);

	if (!text_starts_with(name, TRIGGER_OFF_CPU) || !strchr(":/", name[length]))
		return NULL;
	if (name[length])
		return error_new(EINVAL, "the event %s takes no terms or modifiers",
				 TRIGGER_OFF_CPU);
	if (waits_are_planned(plans))
		return error_new(EINVAL, "the event %s is given twice", name);
	return triggers_add(plans, name, plan_of(ROLE_WAITS));
}

bool waits_are_planned(const trigger_plans *plans)
{
	vector_for_each(plan, plans) {
		if (plan->role == ROLE_WAITS)
			return true;
	}
	return false;
}

struct error *waits_plan_wakers(trigger_plans *plans)
{
	return triggers_add(plans, TRIGGER_WAKER, plan_of(ROLE_WAKERS));
}
