/* Says what a recording lost, for the outputs that have no place for it. */
#include <inttypes.h>

#include "core/buffer.h"
#include "pipeline/replay/stages.h"

struct loss_stage {
	struct stage stage;
	struct notes *notes;
	uint64_t counts[LOSS_KIND_COUNT];
};

static struct error *take(struct stage *stage, struct event *event)
{
	if (event->type == EVENT_LOSS)
		container_of(stage, struct loss_stage, stage)->counts[event->loss.kind] +=
			event->loss.count;
	return stage_pass(stage, event);
}

static struct error *finish(struct stage *stage)
{
	/* The kinds that come of too much load. */
	static const char *const labels[LOSS_KIND_COUNT] = {
		[LOSS_SAMPLES] = "lost samples",
		[LOSS_STACK_BYTES] = "stacks cut short",
		[LOSS_RECORDS] = "lost records of mappings and threads",
		[LOSS_THROTTLES] = "pauses by the kernel",
		[LOSS_SKIPPED_HITS] = "skipped hits of probes",
		[LOSS_SWITCHES] = "lost records of context switches",
		[LOSS_FREES] = "missed frees, whose blocks seem live",
		[LOSS_LIVE_BLOCKS] = "allocations that were not watched for a free",
	};
	const struct loss_stage *losses = container_of(stage, struct loss_stage, stage);
	CLEANUP(buffer_deinit) struct buffer text = { 0 };

	for (enum loss_kind kind = 0; kind < LOSS_KIND_COUNT; kind++) {
		if (losses->counts[kind] && labels[kind])
			buffer_printf(&text, "%s%s: %" PRIu64, text.size ? ", " : "", labels[kind],
				      losses->counts[kind]);
	}
	if (text.size)
		notes_add(losses->notes, "the recorder was overloaded (%s)", buffer_string(&text));
	if (losses->counts[LOSS_RETURNS])
		notes_add(losses->notes, "%" PRIu64 " calls were not seen to return",
			  losses->counts[LOSS_RETURNS]);
	if (losses->counts[LOSS_32_BIT_CALLERS])
		notes_add(losses->notes,
			  "%" PRIu64 " samples are of 32-bit code, which was not unwound: they "
			  "have only their innermost function",
			  losses->counts[LOSS_32_BIT_CALLERS]);
	return NULL;
}

struct stage *loss_stage_new(struct notes *notes)
{
	return STAGE_NEW(struct loss_stage, .stage = { take, finish }, .notes = notes);
}
