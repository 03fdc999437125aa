/*
 * A reader may give a frame its recorded name again, and several files may share a catalog. So the
 * frames stay as they are, and the original names go to copies of them.
 */
#include "pipeline/replay/proguard_stage.h"

#include "runtimes/language.h"
#include "symbols/retrace.h"

/* A copy's variant differs in these bits. Real ones are small counts, or the address of a page. */
#define COPY_VARIANT 0xdeb0f05c

struct proguard_stage {
	struct stage stage;
	struct catalog *catalog;
	struct notes *notes;
	struct proguard proguard;
	/* By a frame's id: itself or its copy; NULL until it is seen. */
	VECTOR(struct frame *) shown;
	VECTOR(struct frame *) frames;
	bool has_mapped_any;
};

/* Text does not say what language a frame has. */
static bool may_be_java(const struct frame *frame)
{
	if (frame->language)
		return frame->language == LANGUAGE_JAVA;
	return frame->kind == FRAME_JIT ||
	       (frame->method == FOUND_IN_TEXT && frame->kind != FRAME_KERNEL);
}

static struct error *make_copy(struct proguard_stage *self, struct frame *frame,
			       struct frame **shown)
{
	struct frame copy = *frame;
	bool is_mapped;

	*shown = frame;
	if (!may_be_java(frame))
		return NULL;
	TRY(retrace_frame(&self->proguard, self->catalog, &copy, &is_mapped));
	self->has_mapped_any |= is_mapped;
	/* Even one that is not mapped gets a copy, in case a later name is. */
	copy.variant ^= COPY_VARIANT;
	TRY_ALLOC(*shown = catalog_frame(self->catalog, &copy));
	copy.id = (*shown)->id;
	**shown = copy;
	return NULL;
}

static struct error *replace_frames(struct proguard_stage *self, struct stack *stack)
{
	TRY_ALLOC(vector_extend(&self->frames, stack->depth));
	for (uint32_t i = 0; i < stack->depth; i++) {
		struct frame *frame = stack->frames[i];

		TRY_ALLOC(vector_extend(&self->shown, (size_t)frame->id + 1));
		if (!self->shown.items[frame->id])
			TRY(make_copy(self, frame, &self->shown.items[frame->id]));
		self->frames.items[i] = self->shown.items[frame->id];
	}
	stack->frames = self->frames.items;
	return NULL;
}

static struct error *take(struct stage *stage, struct event *event)
{
	struct proguard_stage *self = container_of(stage, struct proguard_stage, stage);

	if (event->type == EVENT_SAMPLE)
		TRY(replace_frames(self, &event->sample.stack));
	if (event->type == EVENT_NAME && event->frame->id < self->shown.count &&
	    self->shown.items[event->frame->id])
		TRY(make_copy(self, event->frame, &event->frame));
	return stage_pass(stage, event);
}

static struct error *finish(struct stage *stage)
{
	const struct proguard_stage *self = container_of(stage, struct proguard_stage, stage);

	if (!self->has_mapped_any)
		notes_add(self->notes,
			  "no sampled method is of a class that --proguard-mapping lists");
	return NULL;
}

static void free_stage(struct stage *stage)
{
	struct proguard_stage *self = container_of(stage, struct proguard_stage, stage);

	proguard_deinit(&self->proguard);
	vector_deinit(&self->shown);
	vector_deinit(&self->frames);
	free(self);
}

struct error *proguard_stage_new(const struct proguard_paths *paths, struct catalog *catalog,
				 struct notes *notes, struct stage **stage)
{
	OWNED(stage_free)
	struct stage *made =
		STAGE_NEW(struct proguard_stage, { take, finish, free_stage }, catalog, notes);

	TRY_ALLOC(made);
	for (size_t i = 0; i < paths->count; i++) {
		OWNED(fclose) FILE *file = fopen(paths->items[i], "re");

		if (!file)
			return error_system(errno, "cannot open %s, the file of --proguard-mapping",
					    paths->items[i]);
		TRY(proguard_read(&container_of(made, struct proguard_stage, stage)->proguard, file,
				  paths->items[i]));
	}
	*stage = TAKE(made);
	return NULL;
}
