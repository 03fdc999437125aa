#include "pipeline/live/trim_stage.h"

#include "core/map.h"
#include "core/text.h"
#include "symbols/namer.h"

#define MAX_TRACER_FRAMES 6

enum code_kind {
	CODE_OTHER = 1,
	CODE_TRACER,
	CODE_INTERRUPT_ENTRY,
};

static const struct {
	const char *prefix;
	enum code_kind kind;
} known[] = {
	{ "bpf_prog_", CODE_TRACER },
	{ "bpf_trace_run", CODE_TRACER },
	{ "__bpf_trace_", CODE_TRACER },
	{ "__traceiter_", CODE_TRACER },
	{ "asm_common_interrupt", CODE_INTERRUPT_ENTRY },
	{ "asm_sysvec_", CODE_INTERRUPT_ENTRY },
	{ "el0t_64_irq", CODE_INTERRUPT_ENTRY },
	{ "el1h_64_irq", CODE_INTERRUPT_ENTRY },
	/* The same two, before Linux 5.14. */
	{ "el0_irq", CODE_INTERRUPT_ENTRY },
	{ "el1_irq", CODE_INTERRUPT_ENTRY },
};

struct trim_stage {
	struct stage stage;
	struct namer namer;
	struct catalog names; /* its own, so that no sink meets these symbols */
	struct map kinds;     /* by return address */
	uint64_t kernel_ones; /* the bits to set, to strip an address of its signature */
};

static struct error *classify(struct trim_stage *trim, uint64_t address, enum code_kind *kind)
{
	struct frame frame = { .offset = address | trim->kernel_ones,
			       .kind = FRAME_KERNEL,
			       .is_return = true };

	*kind = map_get_number(&trim->kinds, frame.offset);
	if (likely(*kind))
		return NULL;
	TRY(namer_name(&trim->namer, &frame));
	*kind = CODE_OTHER;
	for (size_t i = 0; frame.symbol && i < ARRAY_SIZE(known); i++) {
		if (text_starts_with(frame.symbol->name, known[i].prefix))
			*kind = known[i].kind;
	}
	TRY_ALLOC(map_set_number(&trim->kinds, frame.offset, *kind));
	return NULL;
}

static struct error *drop_tracer(struct trim_stage *trim, struct sample *sample)
{
	for (uint32_t count = MIN(sample->kernel_depth, MAX_TRACER_FRAMES); count; count--) {
		enum code_kind kind;

		TRY(classify(trim, sample->kernel_chain[count - 1], &kind));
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

		TRY(classify(trim, waker.kernel_chain[i], &kind));
		if (kind != CODE_INTERRUPT_ENTRY)
			continue;
		event->pid = event->tid = 0;
		event->sample = (struct sample){ .trigger = waker.trigger,
						 .cpu = waker.cpu,
						 .period = waker.period,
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
		trim->kernel_ones = event->header.pointer_auth_mask | ARM64_TAG_BITS;
	if (event->type == EVENT_SAMPLE && (event->sample.wait_state || event->sample.is_waker))
		TRY(drop_tracer(trim, &event->sample));
	if (event->type == EVENT_SAMPLE && event->sample.is_waker)
		TRY(drop_interrupted(trim, event));
	return stage_pass(stage, event);
}

static void free_stage(struct stage *stage)
{
	struct trim_stage *trim = container_of(stage, struct trim_stage, stage);

	namer_deinit(&trim->namer);
	catalog_deinit(&trim->names);
	map_deinit(&trim->kinds);
	free(trim);
}

struct stage *trim_stage_new(const char *kallsyms_path)
{
	struct trim_stage *trim = malloc(sizeof(*trim));

	if (!trim)
		return NULL;
	*trim = (struct trim_stage){
		.stage = { .take = take, .free = free_stage },
		.namer = { .catalog = &trim->names, .kallsyms_path = kallsyms_path },
	};
	return &trim->stage;
}
