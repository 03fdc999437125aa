#include "sampler/triggers/trigger_plan.h"

#include <errno.h>
#include <string.h>

struct error *trigger_plans_add(trigger_plans *plans, const char *name, struct trigger_plan plan)
{
	if (plans->count == TRIGGER_MAX_COUNT)
		return error_new(E2BIG, "a recording holds at most %d events", TRIGGER_MAX_COUNT);
	TRY_ALLOC(vector_reserve(plans, plans->count + 1));
	plan.name = strdup(name);
	TRY_ALLOC(plan.name);
	plans->items[plans->count++] = plan;
	return NULL;
}

bool trigger_plans_have(const trigger_plans *plans, enum trigger_kind kind)
{
	vector_for_each(plan, plans) {
		if (plan->kind == kind)
			return true;
	}
	return false;
}

void trigger_plans_deinit(trigger_plans *plans)
{
	vector_for_each(plan, plans) {
		free(plan->name);
		free(plan->probe);
	}
	vector_deinit(plans);
}
