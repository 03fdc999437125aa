#include "pipeline/name/runtime_frames.h"

struct error *runtime_frames_note(struct runtime_frames *self, struct catalog *catalog,
				  const struct runtime_set *set, struct frame *frame)
{
	const struct runtime *runtime;
	struct frame *own = NULL;

	runtime_set_mark_machinery(set, frame);
	for (size_t i = 0; !own && (runtime = runtime_at(i)); i++) {
		if (runtime->translate)
			TRY(runtime->translate(catalog, frame, &own));
	}
	if (!own || own == frame)
		return NULL;
	TRY_ALLOC(vector_extend(&self->translations, (size_t)frame->id + 1));
	self->translations.items[frame->id] = own;
	return NULL;
}

struct error *runtime_frames_replace(struct runtime_frames *self, struct stack *stack)
{
	if (likely(!self->translations.count))
		return NULL;
	TRY_ALLOC(vector_extend(&self->frames, stack->depth));
	for (uint32_t i = 0; i < stack->depth; i++) {
		struct frame *frame = stack->frames[i];

		if (frame->id < self->translations.count)
			frame = self->translations.items[frame->id] ?: frame;
		self->frames.items[i] = frame;
	}
	stack->frames = self->frames.items;
	return NULL;
}

void runtime_frames_deinit(struct runtime_frames *self)
{
	vector_deinit(&self->translations);
	vector_deinit(&self->frames);
}
