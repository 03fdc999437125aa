#include "report/profile.h"

#include <errno.h>
#include <inttypes.h>

#define LAST_STACK_COUNT 16

struct step {
	const struct frame *frame;
	uint32_t chain;
};

/* A thread's next sample mostly has the same outer frames, which then need no look-up. */
struct last_stack {
	VECTOR(struct step) steps;
};

/* What becomes of a trigger's samples. */
struct trigger_use {
	uint32_t event;
	uint64_t weight; /* of each; 0 if that is its period */
	bool is_wait;
	bool is_left_out;
};

struct profile_stage {
	struct stage stage;
	struct profile profile;
	struct profile_options options;
	uint32_t recording_count;
	uint64_t latest_ns; /* of any moment */

	/* Of the recording being read. */
	VECTOR(struct trigger_use) uses; /* by a trigger's id */
	bool has_cpu_time;
	uint64_t start_ns;  /* by its own clock; 0 until that is known */
	uint64_t offset_ns; /* the same moment in the profile */

	struct keys event_keys;
	struct last_stack last_stacks[LAST_STACK_COUNT]; /* shared out by thread id */
};

static void begin_recording(struct profile_stage *self, uint64_t time_ns)
{
	self->recording_count++;
	self->uses.count = 0;
	self->has_cpu_time = false;
	self->start_ns = time_ns;
	self->offset_ns = self->latest_ns;
}

static bool find_event(struct profile_stage *self, struct profile_event event, uint32_t *index)
{
	struct profile *profile = &self->profile;

	event.name = catalog_string(profile->catalog, event.name);
	if (self->options.keep_apart)
		event.recording = self->recording_count - 1;
	if (!event.name ||
	    !keys_number(&self->event_keys,
			 (struct key){ { (uintptr_t)event.name, event.recording } }, index))
		return false;
	return *index < profile->events.count || vector_push(&profile->events, event);
}

/* Other events than cycles are wanted for their counts, unless they stand in for a clock. */
static bool weighs_time(const struct profile_options *options, const struct trigger *trigger)
{
	return trigger->unit == UNIT_EVENTS && trigger->frequency_hz &&
	       (options->wall || (options->in_time && trigger->kind == TRIGGER_CYCLES));
}

static bool add_trigger(struct profile_stage *self, const struct trigger *trigger)
{
	const struct profile_options *options = &self->options;
	struct profile_event event = { trigger->name, trigger->unit, trigger->kind };
	struct trigger_use use = { .is_wait = trigger->kind == TRIGGER_WAITS };

	if (use.is_wait) {
		event.unit = UNIT_NANOSECONDS;
	} else if (weighs_time(options, trigger)) {
		use.weight = MAX(NS_PER_S / trigger->frequency_hz, 1);
		event.unit = UNIT_NANOSECONDS;
	}
	if (options->wall) {
		use.is_left_out =
			!use.is_wait && (event.unit != UNIT_NANOSECONDS || self->has_cpu_time ||
					 trigger->kind == TRIGGER_CALLS);
		self->has_cpu_time |= !use.is_wait && !use.is_left_out;
		event = (struct profile_event){ PROFILE_WALL_EVENT, UNIT_NANOSECONDS };
	}
	if (!find_event(self, event, &use.event) ||
	    !vector_extend(&self->uses, (size_t)trigger->id + 1))
		return false;
	self->uses.items[trigger->id] = use;
	return true;
}

/* An address is one lock only in one process, and only while that runs one program. */
static bool number_lock(struct profile *profile, struct profile_context *context)
{
	struct key key = { { context->pid, context->lock.address,
			     (uintptr_t)context->lock.symbol } };

	if (!keys_number(&profile->lock_keys, key, &context->lock_number))
		return false;
	context->lock_number++;
	return true;
}

bool profile_add_context(struct profile *profile, const struct profile_context *context,
			 uint32_t *index)
{
	const bool has_lock = context->lock.address;
	uint32_t small_fields =
		context->event << 8 | context->end << 2 | has_lock << 1 | context->is_wait;
	struct profile_context added = *context;
	struct key key;

	if (has_lock && !number_lock(profile, &added))
		return false;
	/* A lock's number stands for its process too. */
	key = (struct key){ { map_key(has_lock ? added.lock_number : added.pid, added.tid),
			      (uintptr_t)added.comm, (uintptr_t)added.cgroup,
			      map_key(added.cpu, small_fields) } };
	if (!keys_number(&profile->context_keys, key, index))
		return false;
	return *index < profile->contexts.count || vector_push(&profile->contexts, added);
}

static struct error *find_chain(struct chains *chains, struct last_stack *last,
				const struct stack *stack, uint32_t *chain)
{
	size_t level = 0, known = MIN(last->steps.count, stack->depth);

	TRY_ALLOC(vector_reserve(&last->steps, stack->depth));
	while (level < known &&
	       last->steps.items[level].frame == stack->frames[stack->depth - 1 - level])
		level++;
	*chain = level ? last->steps.items[level - 1].chain : CHAIN_EMPTY;
	for (last->steps.count = level; level < stack->depth; level++) {
		const struct frame *frame = stack->frames[stack->depth - 1 - level];

		*chain = chains_extend(chains, *chain, frame->id);
		TRY_ALLOC(*chain != CHAIN_EMPTY);
		last->steps.items[last->steps.count++] = (struct step){ frame, *chain };
	}
	return NULL;
}

bool profile_add_stack(struct profile *profile, const struct profile_stack *stack, uint32_t *index)
{
	uint64_t key = map_key(stack->context, stack->chain);
	uint64_t number = map_get_number(&profile->stack_index, key);

	*index = number ? number - 1 : profile->stacks.count;
	if (!number)
		return vector_push(&profile->stacks, *stack) &&
		       map_set_number(&profile->stack_index, key, profile->stacks.count);
	cost_add(&profile->stacks.items[*index].cost, stack->cost);
	return true;
}

static bool add_moment(struct profile_stage *self, struct profile_moment moment)
{
	if (!self->start_ns)
		self->start_ns = moment.time_ns;
	moment.time_ns = self->offset_ns + moment.time_ns - MIN(moment.time_ns, self->start_ns);
	self->latest_ns = MAX(self->latest_ns, moment.time_ns);
	return vector_push(&self->profile.moments, moment);
}

static struct error *add_sample(struct profile_stage *self, const struct event *event,
				const struct trigger_use *use)
{
	const struct sample *sample = &event->sample;
	/* A source that gives no period has samples of equal weight. */
	struct profile_moment moment = { event->time_ns, use->weight ?: MAX(sample->period, 1) };
	struct profile_stack stack = { .cost = { .samples = 1, .weight = moment.weight } };
	struct profile_context context = {
		.pid = event->pid,
		.tid = event->tid,
		.comm = sample->comm,
		.cgroup = sample->cgroup,
		.cpu = self->options.by_cpu ? sample->cpu : 0,
		.event = use->event,
		.end = sample->stack.end,
		.is_wait = use->is_wait,
	};

	if (use->is_left_out)
		return NULL;
	if (self->options.by_lock && sample->lock.address)
		context.lock = sample->lock;
	TRY_ALLOC(profile_add_context(&self->profile, &context, &stack.context));
	TRY(find_chain(&self->profile.chains, &self->last_stacks[event->tid % LAST_STACK_COUNT],
		       &sample->stack, &stack.chain));
	TRY_ALLOC(profile_add_stack(&self->profile, &stack, &moment.stack));
	TRY_ALLOC(!self->options.keep_moments || add_moment(self, moment));
	if (self->options.keep_lengths && sample->length.ns)
		TRY_ALLOC(vector_push(
			&self->profile.lengths,
			(struct profile_length){ sample->length, moment.weight, moment.stack }));
	cost_add(&self->profile.events.items[context.event].cost, stack.cost);
	return NULL;
}

static struct error *take(struct stage *stage, struct event *event)
{
	struct profile_stage *self = container_of(stage, struct profile_stage, stage);

	switch (event->type) {
	case EVENT_HEADER:
		begin_recording(self, event->time_ns);
		break;
	case EVENT_TRIGGER:
		TRY_ALLOC(add_trigger(self, &event->trigger));
		break;
	case EVENT_SAMPLE:
		if (event->sample.trigger >= self->uses.count)
			return error_new(EINVAL,
					 "a sample is of event %" PRIu32
					 ", which was never described",
					 event->sample.trigger);
		TRY(add_sample(self, event, &self->uses.items[event->sample.trigger]));
		break;
	default:
		break;
	}
	return stage_pass(stage, event);
}

void profile_deinit(struct profile *profile)
{
	vector_deinit(&profile->events);
	vector_deinit(&profile->contexts);
	vector_deinit(&profile->stacks);
	chains_deinit(&profile->chains);
	vector_deinit(&profile->moments);
	vector_deinit(&profile->lengths);
	vector_deinit(&profile->chains_with_machinery);
	keys_deinit(&profile->context_keys);
	keys_deinit(&profile->lock_keys);
	map_deinit(&profile->stack_index);
}

static void destroy(struct stage *stage)
{
	struct profile_stage *self = container_of(stage, struct profile_stage, stage);

	profile_deinit(&self->profile);
	vector_deinit(&self->uses);
	keys_deinit(&self->event_keys);
	for (size_t i = 0; i < LAST_STACK_COUNT; i++)
		vector_deinit(&self->last_stacks[i].steps);
	free(self);
}

struct stage *profile_stage_new(struct catalog *catalog, const struct profile_options *options)
{
	return STAGE_NEW(struct profile_stage, .stage = { .take = take, .free = destroy },
			 .profile.catalog = catalog, .options = *options);
}

struct profile *profile_of(struct stage *stage)
{
	return &container_of(stage, struct profile_stage, stage)->profile;
}
