#include "sampler/triggers/heap.h"

#include "sampler/probes/probe.h"

/* Nothing is opened for the live blocks: pipeline/live/heap_stage.h makes their samples. */
struct error *heap_plan(trigger_plans *plans)
{
	OWNED(free) struct probe_request *request = malloc(sizeof(*request));

	TRY_ALLOC(request);
	*request = (struct probe_request){ PROBE_HEAP, "", "", "", "" };
	TRY(trigger_plans_add(plans, TRIGGER_NAME_ALLOCATIONS,
			      (struct trigger_plan){ .kind = TRIGGER_ALLOCATIONS,
						     .unit = UNIT_BYTES,
						     .probe = request,
						     .runs_globally = true }));
	request = NULL;
	return trigger_plans_add(
		plans, TRIGGER_NAME_LIVE_BLOCKS,
		(struct trigger_plan){ .kind = TRIGGER_LIVE_BLOCKS, .unit = UNIT_BYTES });
}
