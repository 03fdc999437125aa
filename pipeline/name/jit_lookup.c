#include "pipeline/name/jit_lookup.h"

struct lookup_stage {
	struct stage stage;
	const struct jit_lookup *lookup;
	VECTOR(struct frame *) frames;
};

struct error *jit_lookup_use(struct jit_lookup *lookup, struct jit *jit, uint64_t time_ns)
{
	lookup->jit = jit;
	if (!jit || jit->read_ns > time_ns)
		return NULL;
	TRY(jit_read_all(jit));
	jit_add_notes(jit);
	return NULL;
}

struct error *jit_lookup_frame(const struct jit_lookup *lookup, uint64_t time_ns,
			       struct frame **frame)
{
	struct frame key = **frame;
	const struct jit_code *code;
	struct symbol *symbol;

	if (!lookup->jit || key.kind != FRAME_JIT)
		return NULL;
	code = jit_find(lookup->jit, frame_code_offset(&key), time_ns);
	if (!code)
		return NULL;
	symbol = catalog_symbol(lookup->catalog, key.module, code->name, code->start);
	TRY_ALLOC(symbol);
	/* A variant for each name. Those of the stage that tracks processes count up from 0. */
	key.variant = UINT32_MAX - symbol->id;
	*frame = catalog_frame(lookup->catalog, &key);
	TRY_ALLOC(*frame);
	(*frame)->symbol = symbol;
	return NULL;
}

static struct error *take(struct stage *stage, struct event *event)
{
	struct lookup_stage *self = container_of(stage, struct lookup_stage, stage);
	struct stack *stack = &event->sample.stack;

	if (event->type != EVENT_SAMPLE || !self->lookup->jit)
		return stage_pass(stage, event);
	TRY_ALLOC(vector_extend(&self->frames, stack->depth));
	for (uint32_t i = 0; i < stack->depth; i++) {
		self->frames.items[i] = stack->frames[i];
		TRY(jit_lookup_frame(self->lookup, event->time_ns, &self->frames.items[i]));
	}
	stack->frames = self->frames.items;
	/* The unwinder has had it, and no later stage is to name these frames again. */
	event->sample.jit = NULL;
	return stage_pass(stage, event);
}

static void free_stage(struct stage *stage)
{
	struct lookup_stage *self = container_of(stage, struct lookup_stage, stage);

	vector_deinit(&self->frames);
	free(self);
}

struct stage *jit_lookup_stage_new(const struct jit_lookup *lookup)
{
	struct lookup_stage *self = malloc(sizeof(*self));

	if (!self)
		return NULL;
	*self = (struct lookup_stage){ { .take = take, .free = free_stage }, lookup };
	return &self->stage;
}
