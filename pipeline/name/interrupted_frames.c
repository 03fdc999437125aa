#include "pipeline/name/interrupted_frames.h"

#include "core/text.h"

/* How the names of the entries begin, on x86-64 and arm64. A retpoline leaves its target so too. */
static const char *const entries[] = { "asm_", "el1", "__x86_indirect_thunk_" };

static bool was_interrupted(const struct frame *frame, const struct frame *callee)
{
	return frame->is_return && callee->symbol && callee->symbol->name &&
	       TEXT_STARTS_WITH_ANY(callee->symbol->name, entries);
}

struct error *interrupted_frames_replace(struct sample *sample, struct catalog *catalog,
					 bool can_name)
{
	/* With a chain, the array is a stage's copy for this one sample. */
	struct frame **frames = (struct frame **)sample->stack.frames;

	for (uint32_t i = 1; i < MIN(sample->kernel_depth, sample->stack.depth); i++) {
		const struct frame exact = { frames[i]->module, frames[i]->offset, FRAME_KERNEL,
					     .method = frames[i]->method };
		struct frame *found;

		if (!was_interrupted(frames[i], frames[i - 1]))
			continue;
		TRY_ALLOC(found = catalog_frame(catalog, &exact));
		if (can_name || found->symbol)
			frames[i] = found;
	}
	return NULL;
}
