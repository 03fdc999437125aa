#include "pipeline/replay/length_stage.h"

#include <inttypes.h>

/* The recorder's least interval at which to sample short waits: see bpf/thinning.bpf.h. */
#define LEAST_INTERVAL_NS (1 << 14)

/* Of this many waits, one may be a power of two long by chance. */
#define WAITS_PER_COINCIDENCE 1000

struct length_stage {
	struct stage stage;
	struct wait_pieces *pieces;
	bool is_strict;
	struct notes *notes;
	VECTOR(bool) has_lengths; /* by a trigger's id */
	uint64_t wait_count, suspect_count;
	uint64_t last_period; /* of a wait */
};

static struct error *measure_piece(struct length_stage *self, struct event *event)
{
	struct length *length = &event->sample.length;
	const struct wait_piece *piece;

	TRY(wait_pieces_find(self->pieces, event, &piece));
	if (piece)
		*length = (struct length){ piece->length_ns, piece->is_last };
	else if (self->is_strict)
		return error_new(ESPIPE, "the recording has waits in pieces, whose lengths are not "
					 "known in a pipe: save it to a file first");
	else
		length->count = 0;
	return NULL;
}

/* A wait that was sampled has an interval as its period: a power of two, or always the same. */
static void check_period(struct length_stage *self, const struct sample *sample)
{
	uint64_t period = sample->period;
	bool is_interval = !(period & (period - 1)) || period == self->last_period;

	self->wait_count++;
	self->suspect_count += !sample->length_ns && period >= LEAST_INTERVAL_NS && is_interval;
	self->last_period = period;
}

static struct error *measure(struct length_stage *self, struct event *event)
{
	struct sample *sample = &event->sample;
	uint64_t ns = MAX(sample->length_ns ?: sample->period, 1);

	/* A short wait is recorded with the probability length / period. */
	sample->length = (struct length){ ns, MAX((double)sample->period / (double)ns, 1) };
	if (sample->wait_state)
		check_period(self, sample);
	return sample->goes_on ? measure_piece(self, event) : NULL;
}

static struct error *take(struct stage *stage, struct event *event)
{
	struct length_stage *self = container_of(stage, struct length_stage, stage);

	if (event->type == EVENT_TRIGGER) {
		TRY_ALLOC(vector_extend(&self->has_lengths, (size_t)event->trigger.id + 1));
		self->has_lengths.items[event->trigger.id] = length_is_known_for(&event->trigger);
	}
	if (event->type == EVENT_SAMPLE && event->sample.trigger < self->has_lengths.count &&
	    self->has_lengths.items[event->sample.trigger])
		TRY(measure(self, event));
	return stage_pass(stage, event);
}

static struct error *finish(struct stage *stage)
{
	const struct length_stage *self = container_of(stage, struct length_stage, stage);

	if (self->is_strict && self->suspect_count > 2 + self->wait_count / WAITS_PER_COINCIDENCE)
		notes_add(
			self->notes,
			"about %" PRIu64 " short waits were sampled, and this file lacks their "
			"lengths: each counts as one wait, as long as the time that it stands for",
			self->suspect_count);
	return NULL;
}

static void free_stage(struct stage *stage)
{
	struct length_stage *self = container_of(stage, struct length_stage, stage);

	vector_deinit(&self->has_lengths);
	free(self);
}

struct stage *length_stage_new(struct wait_pieces *pieces, bool is_strict, struct notes *notes)
{
	return STAGE_NEW(struct length_stage, { take, finish, free_stage }, pieces, is_strict,
			 notes);
}
