#include "sampler/waits.h"

#include <errno.h>
#include <string.h>

#include "bpf/waits.h"
#include "core/number.h"
#include "core/text.h"

#define PERIOD_TERM "/period="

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

static bool parse_period(const char *suffix, uint64_t *period_ns)
{
	if (!text_starts_with(suffix, PERIOD_TERM))
		return false;
	suffix += strlen(PERIOD_TERM);
	return number_take_decimal(&suffix, period_ns) && strcmp(suffix, "/") == 0 && *period_ns &&
	       *period_ns <= WAITS_MAX_INTERVAL_NS;
}

struct error *waits_parse(const char *name, trigger_plans *plans)
{
	struct trigger_plan plan = plan_of(ROLE_WAITS);
	size_t length = strlen(TRIGGER_OFF_CPU);

	if (!text_starts_with(name, TRIGGER_OFF_CPU) || !strchr(":/", name[length]))
		return NULL;
	if (name[length] && !parse_period(name + length, &plan.wait_interval_ns))
		return error_new(EINVAL, "the event %s takes only /period=NS/, of up to a second",
				 TRIGGER_OFF_CPU);
	if (waits_are_planned(plans))
		return error_new(EINVAL, "the event %s is given twice", TRIGGER_OFF_CPU);
	return triggers_add(plans, TRIGGER_OFF_CPU, plan);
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
