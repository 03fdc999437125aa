/*
 * Takes the time of a timed call's recursive calls off its period, as they have their own samples.
 */

#include "core/map.h"
#include "core/vector.h"
#include "pipeline/replay/stages.h"

/* A call that has returned, within a call of the same function that has not. */
struct inner_call {
	uint64_t start_ns;
	uint64_t length_ns;
	uint32_t outer_depth; /* of the stack of that call; 0 if not known */
};

typedef VECTOR(struct inner_call) inner_calls;

struct recursion_stage {
	struct stage stage;
	VECTOR(bool) times_calls; /* by a trigger's id */
	struct map by_thread;	  /* inner_calls, the latest last, by map_key(trigger, tid) */
};

/* The index of the leaf's function among its callers, or 0. */
static uint32_t find_outer(const struct stack *stack)
{
	for (uint32_t i = 1; i < stack->depth && stack->frames[0]->symbol; i++) {
		if (stack->frames[i]->symbol == stack->frames[0]->symbol)
			return i;
	}
	return 0;
}

/* Fibres take turns on a thread, so a call within the same time may still be another's. */
static uint64_t take_inner_time(inner_calls *calls, uint64_t start_ns, uint32_t depth)
{
	uint64_t total_ns = 0;

	while (calls && calls->count && calls->items[calls->count - 1].start_ns >= start_ns) {
		const struct inner_call *call = &calls->items[--calls->count];

		if (!call->outer_depth || call->outer_depth == depth)
			total_ns += call->length_ns;
	}
	return total_ns;
}

static struct error *take_call(struct recursion_stage *self, struct event *event)
{
	struct sample *sample = &event->sample;
	const struct stack *stack = &sample->stack;
	const uint64_t key = map_key(sample->trigger, event->tid);
	const uint32_t outer = find_outer(stack);
	const struct inner_call call = { excess(event->time_ns, sample->period), sample->period,
					 stack->end == STACK_ROOT ? stack->depth - outer : 0 };
	inner_calls *calls = map_get(&self->by_thread, key);

	sample->period =
		excess(sample->period, take_inner_time(calls, call.start_ns, stack->depth)) ?: 1;
	if (!outer)
		return NULL;
	if (!calls) {
		OWNED(free) inner_calls *fresh = calloc(1, sizeof(*fresh));

		TRY_ALLOC(fresh && map_set(&self->by_thread, key, fresh));
		calls = TAKE(fresh);
	}
	TRY_ALLOC(vector_push(calls, call));
	return NULL;
}

static struct error *take(struct stage *stage, struct event *event)
{
	struct recursion_stage *self = container_of(stage, struct recursion_stage, stage);

	if (event->type == EVENT_TRIGGER) {
		TRY_ALLOC(vector_extend(&self->times_calls, (size_t)event->trigger.id + 1));
		self->times_calls.items[event->trigger.id] =
			length_is_of_calls(event->trigger.name);
	}
	if (event->type == EVENT_SAMPLE && event->sample.trigger < self->times_calls.count &&
	    self->times_calls.items[event->sample.trigger])
		TRY(take_call(self, event));
	return stage_pass(stage, event);
}

static void free_stage(struct stage *stage)
{
	struct recursion_stage *self = container_of(stage, struct recursion_stage, stage);

	map_for_each(slot, &self->by_thread) {
		vector_deinit((inner_calls *)slot->pointer);
		free(slot->pointer);
	}
	map_deinit(&self->by_thread);
	vector_deinit(&self->times_calls);
	free(self);
}

struct stage *recursion_stage_new(void)
{
	return STAGE_NEW(struct recursion_stage, .stage = { .take = take, .free = free_stage });
}
