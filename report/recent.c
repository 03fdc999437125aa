#include "report/recent.h"

#include <pthread.h>
#include <stdatomic.h>

/* Ticks are not exact, so a slice may end this much early. */
#define SLACK_NS (50 * NS_PER_MS)

struct slice {
	struct merged_profile merged;
	uint64_t start_ns, end_ns;
	uint64_t lost;
	struct slice *older;
};

struct recent_stage {
	struct stage stage;
	struct catalog *catalog;
	struct recent_options options;
	VECTOR(struct trigger) triggers;

	/* The slice being filled. */
	struct stage *filling;
	uint64_t start_ns, now_ns;
	uint64_t lost;

	pthread_mutex_t lock;
	struct slice *newest;
	_Atomic uint64_t revision;
};

static struct recent_stage *recent_of(struct stage *stage)
{
	return container_of(stage, struct recent_stage, stage);
}

static void free_slices(struct slice *slice)
{
	while (slice) {
		struct slice *older = slice->older;

		merged_profile_deinit(&slice->merged);
		free(slice);
		slice = older;
	}
}

DEFINE_OWNED(struct slice, free_slices)

static struct error *begin_slice(struct recent_stage *self)
{
	stage_free(self->filling);
	self->filling = profile_stage_new(self->catalog, &self->options.profile);
	TRY_ALLOC(self->filling);
	self->start_ns = self->now_ns;
	self->lost = 0;
	vector_for_each(trigger, &self->triggers)
		TRY(stage_take(self->filling,
			       &(struct event){ EVENT_TRIGGER, .trigger = *trigger }));
	return NULL;
}

static void publish(struct recent_stage *self, struct slice *slice)
{
	struct slice **link = &slice->older;

	pthread_mutex_lock(&self->lock);
	slice->older = self->newest;
	self->newest = slice;
	while (*link && slice->end_ns - (*link)->start_ns <=
				self->options.window_ns + self->options.slice_ns / 2)
		link = &(*link)->older;
	free_slices(TAKE(*link));
	self->revision++;
	pthread_mutex_unlock(&self->lock);
}

static struct error *end_slice(struct stage *stage)
{
	struct recent_stage *self = recent_of(stage);
	OWNED(free_slices) struct slice *slice = NULL;

	if (self->now_ns == self->start_ns && !profile_of(self->filling)->stacks.count)
		return NULL;
	slice = calloc(1, sizeof(*slice));
	TRY_ALLOC(slice);
	*slice = (struct slice){ .start_ns = self->start_ns, .end_ns = self->now_ns };
	slice->lost = self->lost;
	TRY(merged_profile_add(&slice->merged, profile_of(self->filling)));
	publish(self, TAKE(slice));
	return begin_slice(self);
}

static bool keep_trigger(struct recent_stage *self, struct trigger trigger)
{
	trigger.name = catalog_string(self->catalog, trigger.name);
	trigger.format = NULL;
	return trigger.name && vector_push(&self->triggers, trigger);
}

static struct error *take(struct stage *stage, struct event *event)
{
	struct recent_stage *self = recent_of(stage);

	switch (event->type) {
	case EVENT_HEADER:
		self->start_ns = self->now_ns = event->time_ns;
		return NULL;
	case EVENT_TRIGGER:
		TRY_ALLOC(keep_trigger(self, event->trigger));
		return stage_take(self->filling, event);
	case EVENT_SAMPLE:
		return stage_take(self->filling, event);
	case EVENT_LOSS:
		self->lost += event->loss.kind == LOSS_SAMPLES ? event->loss.count : 0;
		return NULL;
	case EVENT_TICK:
	case EVENT_END:
		self->now_ns = MAX(self->now_ns, event->time_ns);
		if (event->type == EVENT_TICK &&
		    self->now_ns + SLACK_NS < self->start_ns + self->options.slice_ns)
			return NULL;
		return end_slice(stage);
	default:
		return NULL;
	}
}

static void destroy(struct stage *stage)
{
	struct recent_stage *self = recent_of(stage);

	stage_free(self->filling);
	vector_deinit(&self->triggers);
	free_slices(self->newest);
	free(self);
}

struct stage *recent_stage_new(struct catalog *catalog, const struct recent_options *options)
{
	struct recent_stage *self = malloc(sizeof(*self));

	if (!self)
		return NULL;
	*self = (struct recent_stage){
		.stage = { .take = take, .free = destroy, .forget_frames = end_slice },
		.catalog = catalog,
		.options = *options,
		.filling = profile_stage_new(catalog, &options->profile),
		.lock = PTHREAD_MUTEX_INITIALIZER,
	};
	if (self->filling)
		return &self->stage;
	free(self);
	return NULL;
}

uint64_t recent_revision(struct stage *stage)
{
	return recent_of(stage)->revision;
}

/* The newest comes first, since its names are the best. */
struct error *recent_look(struct stage *stage, struct recent_view *view)
{
	struct recent_stage *self = recent_of(stage);
	struct error *error = NULL;

	merged_profile_deinit(&view->merged);
	pthread_mutex_lock(&self->lock);
	*view = (struct recent_view){ .merged.profile.catalog = &view->merged.catalog,
				      .revision = self->revision };
	for (const struct slice *slice = self->newest; slice && !error; slice = slice->older) {
		error = merged_profile_add(&view->merged, &slice->merged.profile);
		view->duration_ns += slice->end_ns - slice->start_ns;
		view->lost += slice->lost;
	}
	pthread_mutex_unlock(&self->lock);
	return error;
}

void recent_forget(struct stage *stage)
{
	struct recent_stage *self = recent_of(stage);

	pthread_mutex_lock(&self->lock);
	free_slices(TAKE(self->newest));
	self->revision++;
	pthread_mutex_unlock(&self->lock);
}
