#include "report/waits.h"

#include <errno.h>
#include <inttypes.h>

#include "core/buffer.h"

struct wait_stage {
	struct stage stage;
	struct catalog *catalog;
	struct wait_options options;
	VECTOR(struct frame *) frames;
	struct buffer text;
};

struct error *wait_options_parse_states(struct wait_options *options, const char *list)
{
	const char *rest = list;

	do {
		size_t length = strcspn(rest, ",");
		enum wait_state state = wait_state_named(rest, length);

		if (!state)
			return error_new(EINVAL, "--state takes sleep, disk or preempted, not '%s'",
					 list);
		options->states |= BIT(state);
		rest += length;
	} while (*rest++);
	return NULL;
}

static const char *bracketed(struct wait_stage *self, const char *word)
{
	self->text.size = 0;
	buffer_printf(&self->text, "[%s]", word);
	return buffer_string(&self->text);
}

/* These views merge processes, in which only a variable's name means the same. */
static const char *label_of_lock(struct wait_stage *self, const struct event *event)
{
	const struct wait_lock *lock = &event->sample.lock;

	self->text.size = 0;
	buffer_text(&self->text, "[lock ");
	wait_lock_add_name(&self->text, lock);
	if (!symbol_label(lock->symbol))
		buffer_printf(&self->text, " (pid %" PRIu32 ")", event->pid);
	buffer_u8(&self->text, ']');
	return buffer_string(&self->text);
}

/* A frame that stands for no code. Its module is the same word, which makes it unique. */
static bool add_label(struct wait_stage *self, const char *word)
{
	struct frame key = { .module = catalog_module(self->catalog, word, NULL),
			     .kind = FRAME_JIT };
	struct frame *frame = key.module ? catalog_frame(self->catalog, &key) : NULL;

	if (frame && !frame->symbol)
		frame->symbol = catalog_symbol(self->catalog, key.module, word, 0);
	return frame && frame->symbol && !self->text.failed && vector_push(&self->frames, frame);
}

bool wait_frame_is_label(const struct frame *frame)
{
	return frame->kind == FRAME_JIT && !frame->offset && frame->symbol &&
	       strcmp(frame->symbol->name, frame->module->path) == 0;
}

bool wait_frame_precedes_waker(const struct frame *frame)
{
	return frame->kind == FRAME_JIT && strcmp(frame->module->path, WAIT_SEPARATOR) == 0;
}

static struct error *add_waker(struct wait_stage *self, const struct sample *waker)
{
	const struct stack *stack = &waker->stack;

	TRY_ALLOC(add_label(self, *waker->comm ? waker->comm : MODULE_UNKNOWN));
	if (!stack_end_is_whole(stack->end))
		TRY_ALLOC(add_label(self, bracketed(self, stack_end_name(stack->end))));
	for (uint32_t i = stack->depth; i; i--)
		TRY_ALLOC(vector_push(&self->frames, stack->frames[i - 1]));
	TRY_ALLOC(add_label(self, WAIT_SEPARATOR));
	return NULL;
}

static struct error *take_sample(struct wait_stage *self, struct event *event)
{
	struct sample *sample = &event->sample;
	bool shows_state = self->options.states && sample->wait_state;
	bool shows_waker = sample->waker && !self->options.hides_wakers;
	bool shows_lock = self->options.shows_locks && sample->lock.address;

	if (shows_state && !(self->options.states & BIT(sample->wait_state)))
		return NULL;
	if (!shows_state && !shows_waker && !shows_lock)
		return stage_pass(&self->stage, event);
	self->frames.count = 0;
	if (shows_waker)
		TRY(add_waker(self, sample->waker));
	for (uint32_t i = 0; i < sample->stack.depth; i++)
		TRY_ALLOC(vector_push(&self->frames, sample->stack.frames[i]));
	if (shows_lock)
		TRY_ALLOC(add_label(self, label_of_lock(self, event)));
	if (shows_state)
		TRY_ALLOC(add_label(self, bracketed(self, wait_state_name(sample->wait_state))));
	sample->stack.frames = self->frames.items;
	sample->stack.depth = self->frames.count;
	return stage_pass(&self->stage, event);
}

static struct error *take(struct stage *stage, struct event *event)
{
	if (event->type == EVENT_SAMPLE)
		return take_sample(container_of(stage, struct wait_stage, stage), event);
	return stage_pass(stage, event);
}

static void free_stage(struct stage *stage)
{
	struct wait_stage *self = container_of(stage, struct wait_stage, stage);

	vector_deinit(&self->frames);
	buffer_deinit(&self->text);
	free(self);
}

struct stage *wait_stage_new(struct catalog *catalog, const struct wait_options *options)
{
	return STAGE_NEW(struct wait_stage, { .take = take, .free = free_stage }, catalog,
			 *options);
}
