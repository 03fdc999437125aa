#include "pipeline/name/folded_frames.h"

#include "symbols/icf.h"

struct error *folded_frames_note(struct folded_frames *folded, const struct frame *frame)
{
	if (frame->kind != FRAME_USER || !frame->symbol || !fold_is_label(frame->symbol->name))
		return NULL;
	TRY_ALLOC(vector_extend(&folded->is_folded, (size_t)frame->id + 1));
	folded->is_folded.items[frame->id] = true;
	return NULL;
}

static bool is_folded(const struct folded_frames *folded, const struct frame *frame)
{
	return frame->id < folded->is_folded.count && folded->is_folded.items[frame->id];
}

static struct error *choose_variant(struct folded_frames *folded, struct namer *namer,
				    const struct frame *caller, struct frame **frame)
{
	uint64_t key = map_key((*frame)->id, caller->id);
	struct frame *variant = map_get(&folded->variants, key);

	if (!variant) {
		TRY(namer_choose_folded(namer, *frame, caller, &variant));
		TRY_ALLOC(map_set(&folded->variants, key, variant));
	}
	*frame = variant;
	return NULL;
}

/* From the root, since a caller may be folded too. */
struct error *folded_frames_replace(struct folded_frames *folded, struct namer *namer,
				    struct stack *stack)
{
	struct frame **frames;

	if (likely(!folded->is_folded.count) || stack->depth < 2)
		return NULL;
	TRY_ALLOC(vector_reserve(&folded->frames, stack->depth));
	frames = memcpy(folded->frames.items, stack->frames, stack->depth * sizeof(*frames));
	stack->frames = frames;
	for (uint32_t caller = stack->depth - 1; caller > 0; caller--) {
		if (is_folded(folded, frames[caller - 1]))
			TRY(choose_variant(folded, namer, frames[caller], &frames[caller - 1]));
	}
	return NULL;
}

void folded_frames_deinit(struct folded_frames *folded)
{
	vector_deinit(&folded->is_folded);
	map_deinit(&folded->variants);
	vector_deinit(&folded->frames);
}
