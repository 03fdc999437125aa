#include "sampler/triggers/waits.h"

#include <errno.h>
#include <string.h>

#include "bpf/waits.h"
#include "core/number.h"
#include "core/text.h"

#define PERIOD_TERM "/period="

/* This is the event that the perf backend samples. BPF follows the scheduler's tracepoints. */
static struct trigger_plan plan_of(enum trigger_kind kind)
{
	return (struct trigger_plan){
		.attr = { .type = PERF_TYPE_SOFTWARE,
			  .config = PERF_COUNT_SW_CONTEXT_SWITCHES,
			  .sample_period = 1 },
		.kind = kind,
		.levels = LEVEL_USER | LEVEL_KERNEL,
		.unit = UNIT_NANOSECONDS,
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
	struct trigger_plan plan = plan_of(TRIGGER_WAITS);
	size_t length = strlen(TRIGGER_NAME_WAITS);

	if (!text_starts_with(name, TRIGGER_NAME_WAITS) || !strchr(":/", name[length]))
		return NULL;
	if (name[length] && !parse_period(name + length, &plan.wait_interval_ns))
		return error_new(EINVAL, "the event %s takes only /period=NS/, of up to a second",
				 TRIGGER_NAME_WAITS);
	if (trigger_plans_have(plans, TRIGGER_WAITS))
		return error_new(EINVAL, "the event %s is given twice", TRIGGER_NAME_WAITS);
	return trigger_plans_add(plans, TRIGGER_NAME_WAITS, plan);
}

struct error *waits_plan_wakers(trigger_plans *plans)
{
	return trigger_plans_add(plans, TRIGGER_NAME_WAKERS, plan_of(TRIGGER_WAKERS));
}
