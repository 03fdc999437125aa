#include "report/profile.h"

#include <errno.h>
#include <inttypes.h>

#include "core/text.h"
#include "report/keys.h"

#define TRAIL_COUNT 16

struct step {
	const struct frame *frame;
	uint32_t chain;
};

/* A thread's next sample mostly has the same outer frames, which then need no look-up. */
struct trail {
	VECTOR(struct step) steps;
};

struct profile_stage {
	struct stage stage;
	struct profile profile;
	VECTOR(uint32_t) trigger_events; /* by a trigger's id, in the recording being read */
	struct keys event_keys;
	struct keys context_keys;
	struct map stack_index;		  /* from context and chain to the index plus one */
	struct trail trails[TRAIL_COUNT]; /* shared out by thread id */
};

static bool add_trigger(struct profile_stage *self, const struct trigger *trigger)
{
	struct profile *profile = &self->profile;
	struct profile_event event = { .name = catalog_string(profile->catalog, trigger->name),
				       .counts_ns = trigger->counts_ns };
	uint32_t index;

	if (!event.name ||
	    !keys_number(&self->event_keys, (struct key){ { (uintptr_t)event.name } }, &index) ||
	    !vector_extend(&self->trigger_events, (size_t)trigger->id + 1))
		return false;
	self->trigger_events.items[trigger->id] = index;
	return index < profile->events.count || vector_push(&profile->events, event);
}

static bool find_context(struct profile_stage *self, const struct profile_context *context,
			 uint32_t *index)
{
	struct key key = { { map_key(context->pid, context->tid), (uintptr_t)context->comm,
			     (uintptr_t)context->cgroup, map_key(context->event, context->end) } };

	if (!keys_number(&self->context_keys, key, index))
		return false;
	return *index < self->profile.contexts.count ||
	       vector_push(&self->profile.contexts, *context);
}

static bool find_chain(struct chains *chains, struct trail *trail, const struct stack *stack,
		       uint32_t *chain)
{
	size_t level = 0, known = MIN(trail->steps.count, stack->depth);

	if (!vector_reserve(&trail->steps, stack->depth))
		return false;
	while (level < known &&
	       trail->steps.items[level].frame == stack->frames[stack->depth - 1 - level])
		level++;
	*chain = level ? trail->steps.items[level - 1].chain : CHAIN_EMPTY;
	for (trail->steps.count = level; level < stack->depth; level++) {
		const struct frame *frame = stack->frames[stack->depth - 1 - level];

		*chain = chains_extend(chains, *chain, frame->id);
		if (*chain == CHAIN_EMPTY)
			return false;
		trail->steps.items[trail->steps.count++] = (struct step){ frame, *chain };
	}
	return true;
}

static bool add_stack(struct profile_stage *self, const struct profile_stack *stack)
{
	struct profile *profile = &self->profile;
	uint64_t key = map_key(stack->context, stack->chain);
	uint64_t number = map_get_number(&self->stack_index, key);

	if (!number)
		return vector_push(&profile->stacks, *stack) &&
		       map_set_number(&self->stack_index, key, profile->stacks.count);
	cost_add(&profile->stacks.items[number - 1].cost, stack->cost);
	return true;
}

static struct error *add_sample(struct profile_stage *self, const struct event *event)
{
	const struct sample *sample = &event->sample;
	/* A source that gives no period has samples of equal weight. */
	struct profile_stack stack = { .cost = { .samples = 1, .weight = MAX(sample->period, 1) } };
	struct profile_context context = {
		.pid = event->pid,
		.tid = event->tid,
		.comm = sample->comm,
		.cgroup = sample->cgroup,
		.end = sample->stack.end,
	};

	if (sample->trigger >= self->trigger_events.count)
		return error_new(EINVAL,
				 "a sample is of event %" PRIu32 ", which was never described",
				 sample->trigger);
	context.event = self->trigger_events.items[sample->trigger];
	TRY_ALLOC(find_context(self, &context, &stack.context));
	TRY_ALLOC(find_chain(&self->profile.chains, &self->trails[event->tid % TRAIL_COUNT],
			     &sample->stack, &stack.chain));
	TRY_ALLOC(add_stack(self, &stack));
	cost_add(&self->profile.events.items[context.event].cost, stack.cost);
	return NULL;
}

static struct error *take(struct stage *stage, struct event *event)
{
	struct profile_stage *self = container_of(stage, struct profile_stage, stage);

	if (event->type == EVENT_SAMPLE)
		TRY(add_sample(self, event));
	else if (event->type == EVENT_TRIGGER)
		TRY_ALLOC(add_trigger(self, &event->trigger));
	return stage_pass(stage, event);
}

static void destroy(struct stage *stage)
{
	struct profile_stage *self = container_of(stage, struct profile_stage, stage);

	vector_deinit(&self->profile.events);
	vector_deinit(&self->profile.contexts);
	vector_deinit(&self->profile.stacks);
	chains_deinit(&self->profile.chains);
	vector_deinit(&self->trigger_events);
	keys_deinit(&self->event_keys);
	keys_deinit(&self->context_keys);
	map_deinit(&self->stack_index);
	for (size_t i = 0; i < TRAIL_COUNT; i++)
		vector_deinit(&self->trails[i].steps);
	free(self);
}

struct stage *profile_stage_new(struct catalog *catalog)
{
	struct profile_stage *self = calloc(1, sizeof(*self));

	if (!self)
		return NULL;
	self->stage = (struct stage){ .take = take, .free = destroy };
	self->profile.catalog = catalog;
	return &self->stage;
}

const struct profile *profile_of(const struct stage *stage)
{
	return &container_of(stage, struct profile_stage, stage)->profile;
}

struct error *profile_find_event(const struct profile *profile, const char *name,
				 const struct profile_event **event)
{
	CLEANUP(buffer_deinit) struct buffer names = { 0 };

	*event = NULL;
	vector_for_each(each, &profile->events) {
		bool is_prefix = text_starts_with(each->name, name);

		if (strcmp(each->name, name) == 0 ||
		    (!*event && is_prefix && each->name[strlen(name)] == ':'))
			*event = each;
		buffer_printf(&names, "%s%s", names.size ? ", " : "", each->name);
	}
	if (*event)
		return NULL;
	return error_new(ENOENT, "the recording has no event '%s'; it has %s", name,
			 names.size ? buffer_string(&names) : "none");
}
