#include "lib/result.h"

#include "core/machinery.h"
#include "runtimes/language.h"

/* The engine's numbers are fixed too, by the format of recordings. */
#define SAME(public, own) ((int)(public) == (int)(own))
_Static_assert(SAME(DWPROF_FRAME_USER, FRAME_USER) && SAME(DWPROF_FRAME_KERNEL, FRAME_KERNEL) &&
		       SAME(DWPROF_FRAME_JIT, FRAME_JIT) &&
		       SAME(DWPROF_FRAME_INTERPRETED, FRAME_INTERPRETED) &&
		       SAME(DWPROF_FRAME_UNMAPPED, FRAME_KIND_COUNT - 1),
	       "the public header has every kind of frame");
_Static_assert(SAME(DWPROF_END_ROOT, STACK_ROOT + 1) && SAME(DWPROF_END_NO_RULE, STACK_END_COUNT),
	       "the public header has every end of a stack");

const char *dwprof_end_name(enum dwprof_end end)
{
	if (end < DWPROF_END_ROOT || end > DWPROF_END_NO_RULE)
		return "unknown";
	return stack_end_name((enum stack_end)(end - DWPROF_END_ROOT));
}

/* A kernel frame's symbol knows which of the kernel's modules it is in. */
static const struct module *module_of(const struct frame *frame)
{
	const struct symbol *symbol = frame->symbol;

	if (frame->kind == FRAME_KERNEL && symbol && strcmp(symbol->module->path, MODULE_KERNEL) &&
	    !strcmp(frame->module->path, MODULE_KERNEL))
		return symbol->module;
	return frame->module;
}

/* @line is one level of the frame, or NULL. */
static struct dwprof_frame describe(const struct frame *frame, uint64_t address,
				    const struct source_line *line)
{
	bool is_inlined = line && line->inlined;
	const struct symbol *symbol = is_inlined ? line->inlined : frame->symbol;
	bool has_name = symbol && symbol->name;
	bool has_offset = has_name && !is_inlined && frame->kind != FRAME_INTERPRETED;
	const struct module *module = module_of(frame);
	const struct language *language = language_find(frame->language);

	return (struct dwprof_frame){
		.address = address,
		.kind = (enum dwprof_frame_kind)frame->kind,
		.flags = (is_inlined ? DWPROF_FRAME_INLINED : 0) |
			 (frame->is_return ? DWPROF_FRAME_RETURN : 0),
		.function = has_name ? symbol_label(symbol) : "",
		.symbol = has_name ? symbol->name : "",
		.function_offset = has_offset && symbol->start <= frame->offset
					   ? frame->offset - symbol->start
					   : 0,
		.module = module->path,
		.module_offset = frame->offset,
		.build_id = module->build_id.bytes,
		.build_id_size = module->build_id.is_hash ? 0 : module->build_id.size,
		.file = line && line->file ? line->file : "",
		.line = line ? line->line : 0,
		.language = language ? language->word : "",
	};
}

static struct error *add_frame(struct result *result, const struct frame *frame, uint64_t address)
{
	if (result->omits_lines || !frame->line_count) {
		TRY_ALLOC(vector_push(&result->frames, describe(frame, address, NULL)));
		return NULL;
	}
	for (uint32_t i = 0; i < frame->line_count; i++)
		TRY_ALLOC(vector_push(&result->frames, describe(frame, address, &frame->lines[i])));
	return NULL;
}

static struct error *set_frames(struct result *result, const struct sample *sample)
{
	const struct stack *stack = &sample->stack;
	uint32_t language = machinery_find_language(stack);

	result->frames.count = 0;
	for (uint32_t i = 0; i < stack->depth; i++) {
		size_t level = result->frames.count;

		TRY(add_frame(result, stack->frames[i], sample->addresses[i]));
		while (machinery_is_hidden(stack, language, i) && level < result->frames.count)
			result->frames.items[level++].flags |= DWPROF_FRAME_MACHINERY;
	}
	return NULL;
}

struct error *result_set(struct result *result, const struct event *event)
{
	const struct sample *sample = &event->sample;

	TRY(set_frames(result, sample));
	for (size_t i = 1; i < result->frames.count; i++)
		result->frames.items[i - 1].next = &result->frames.items[i];
	result->sample = (struct dwprof_sample){
		.frames = result->frames.count ? result->frames.items : NULL,
		.end = (enum dwprof_end)(DWPROF_END_ROOT + sample->stack.end),
		.needed_bytes = sample->stack.needed_bytes,
		.pid = (int)event->pid,
		.tid = (int)event->tid,
		.comm = sample->comm ?: "",
		.time_ns = event->time_ns,
		.event = "",
		.period = sample->period,
		.cpu = sample->cpu,
	};
	return NULL;
}

void result_deinit(struct result *result)
{
	vector_deinit(&result->frames);
}
