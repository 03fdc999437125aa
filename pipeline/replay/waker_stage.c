/* Joins the sample of each waker to that of the wait which it ended. */

#include "core/vector.h"
#include "pipeline/replay/stages.h"

#define NO_TRIGGER UINT32_MAX

struct waker_stage {
	struct stage stage;
	uint32_t wait_trigger, waker_trigger;
	bool has_waker;
	uint64_t time_ns;
	struct sample waker; /* only its name, weight and stack */
	VECTOR(struct frame *) frames;
};

static struct error *keep(struct waker_stage *self, const struct event *event)
{
	const struct sample *sample = &event->sample;

	TRY_ALLOC(vector_extend(&self->frames, sample->stack.depth));
	for (uint32_t i = 0; i < sample->stack.depth; i++)
		self->frames.items[i] = sample->stack.frames[i];
	self->waker = (struct sample){
		.period = sample->period,
		.comm = sample->comm,
		.has_stack = true,
		.stack = sample->stack,
	};
	self->waker.stack.frames = self->frames.items;
	self->time_ns = event->time_ns;
	self->has_waker = true;
	return NULL;
}

/* A file that was filtered may have a waker without its wait. */
static struct error *take_sample(struct waker_stage *self, struct event *event)
{
	struct sample *sample = &event->sample;

	if (sample->trigger == self->waker_trigger)
		return keep(self, event);
	if (self->has_waker && sample->trigger == self->wait_trigger) {
		if (event->time_ns == self->time_ns && sample->period == self->waker.period)
			sample->waker = &self->waker;
		self->has_waker = false;
	}
	return stage_pass(&self->stage, event);
}

static struct error *take(struct stage *stage, struct event *event)
{
	struct waker_stage *self = container_of(stage, struct waker_stage, stage);

	if (event->type == EVENT_SAMPLE)
		return take_sample(self, event);
	if (event->type == EVENT_TRIGGER && event->trigger.kind == TRIGGER_WAKERS) {
		self->waker_trigger = event->trigger.id;
		return NULL;
	}
	if (event->type == EVENT_TRIGGER && event->trigger.kind == TRIGGER_WAITS)
		self->wait_trigger = event->trigger.id;
	return stage_pass(stage, event);
}

static void free_stage(struct stage *stage)
{
	struct waker_stage *self = container_of(stage, struct waker_stage, stage);

	vector_deinit(&self->frames);
	free(self);
}

struct stage *waker_stage_new(void)
{
	return STAGE_NEW(struct waker_stage, .stage = { .take = take, .free = free_stage },
			 .wait_trigger = NO_TRIGGER, .waker_trigger = NO_TRIGGER);
}
