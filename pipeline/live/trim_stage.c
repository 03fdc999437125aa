#include "pipeline/live/trim_stage.h"

#include "pipeline/live/lock_doubts.h"

#define MAX_TRACER_FRAMES 6

struct trim_stage {
	struct stage stage;
	struct kernel_code code;
};

static struct error *drop_tracer(struct trim_stage *trim, struct sample *sample)
{
	for (uint32_t count = MIN(sample->kernel_depth, MAX_TRACER_FRAMES); count; count--) {
		enum code_kind kind;

		TRY(kernel_code_classify(&trim->code, sample->kernel_chain[count - 1], &kind));
		if (kind == CODE_TRACER) {
			sample->kernel_chain += count;
			sample->kernel_depth -= count;
			break;
		}
	}
	return NULL;
}

static struct error *drop_interrupted(struct trim_stage *trim, struct event *event)
{
	const struct sample waker = event->sample;

	for (uint32_t i = 0; i < waker.kernel_depth; i++) {
		enum code_kind kind;

		TRY(kernel_code_classify(&trim->code, waker.kernel_chain[i], &kind));
		if (kind != CODE_INTERRUPT_ENTRY)
			continue;
		event->pid = event->tid = 0;
		event->sample = (struct sample){ .trigger = waker.trigger,
						 .cpu = waker.cpu,
						 .period = waker.period,
						 .length_ns = waker.length_ns,
						 .comm = "[interrupt]",
						 .kernel_chain = waker.kernel_chain,
						 .kernel_depth = i + 1,
						 .user_chain_end = STACK_KERNEL_ONLY };
		break;
	}
	return NULL;
}

static struct error *take(struct stage *stage, struct event *event)
{
	struct trim_stage *trim = container_of(stage, struct trim_stage, stage);

	if (event->type == EVENT_HEADER && event->header.pointer_auth_mask)
		trim->code.kernel_ones = event->header.pointer_auth_mask | ARM64_TAG_BITS;
	if (event->type == EVENT_SAMPLE && (event->sample.wait_state || event->sample.is_waker))
		TRY(drop_tracer(trim, &event->sample));
	if (event->type == EVENT_SAMPLE && event->sample.is_waker)
		TRY(drop_interrupted(trim, event));
	if (event->type == EVENT_SAMPLE && event->sample.lock_doubt)
		TRY(lock_doubts_settle(&trim->code, &event->sample));
	return stage_pass(stage, event);
}

static void free_stage(struct stage *stage)
{
	struct trim_stage *trim = container_of(stage, struct trim_stage, stage);

	kernel_code_deinit(&trim->code);
	free(trim);
}

struct stage *trim_stage_new(const char *kallsyms_path)
{
	struct trim_stage *trim = malloc(sizeof(*trim));

	if (!trim)
		return NULL;
	trim->stage = (struct stage){ .take = take, .free = free_stage };
	kernel_code_init(&trim->code, kallsyms_path);
	return &trim->stage;
}
