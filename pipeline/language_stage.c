#include "pipeline/language_stage.h"

#include "core/vector.h"

struct language_stage {
	struct stage stage;
	struct language_choice choice;
	struct notes *notes;
	bool has_dropped_any, has_passed_any;
	VECTOR(struct frame *) frames;
};

/* Whether the frame at @index is what on-stack replacement has left of a call. */
static bool is_replaced(const struct stack *stack, uint32_t index)
{
	const struct frame *outer = stack->frames[index];
	bool has_replacement = false;

	while (index-- && stack->frames[index]->machinery)
		has_replacement |= stack->frames[index]->machinery == MACHINERY_REPLACEMENT;
	return has_replacement && index < stack->depth &&
	       frame_replaces(stack->frames[index], outer);
}

static struct error *take(struct stage *stage, struct event *event)
{
	struct language_stage *self = container_of(stage, struct language_stage, stage);
	uint32_t shown = (self->choice.only ?: UINT32_MAX) & ~self->choice.hidden;
	struct stack *stack = &event->sample.stack;

	if (event->type != EVENT_SAMPLE)
		return stage_pass(stage, event);
	self->frames.count = 0;
	for (uint32_t i = 0; i < stack->depth; i++) {
		/* Once the machinery is gone, a replaced call would look like recursion. */
		if (shown & BIT(stack->frames[i]->language) &&
		    !(self->choice.only && is_replaced(stack, i)))
			TRY_ALLOC(vector_push(&self->frames, stack->frames[i]));
	}
	if (self->choice.only && !self->frames.count) {
		self->has_dropped_any = true;
		return NULL;
	}
	self->has_passed_any = true;
	stack->frames = self->frames.items;
	stack->depth = self->frames.count;
	return stage_pass(stage, event);
}

static struct error *finish(struct stage *stage)
{
	struct language_stage *self = container_of(stage, struct language_stage, stage);

	if (self->has_dropped_any && !self->has_passed_any)
		notes_add(self->notes, "no sample has a frame of the chosen language");
	self->has_dropped_any = false;
	return NULL;
}

static void free_stage(struct stage *stage)
{
	struct language_stage *self = container_of(stage, struct language_stage, stage);

	vector_deinit(&self->frames);
	free(self);
}

struct stage *language_stage_new(struct language_choice choice, struct notes *notes)
{
	return STAGE_NEW(struct language_stage, { take, finish, free_stage }, choice, notes);
}
