#include "bench/oracle/verdict.h"

#include <inttypes.h>

/* How far a stack agrees with the shadow, from the leaf on. */
struct agreement {
	uint32_t true_frames;
	size_t callers_left; /* of the shadow's, beyond those frames */
};

static struct agreement compare(const struct unwound *unwound, const struct shadow *shadow)
{
	struct agreement found = { 1, shadow->callers.count };

	for (; found.true_frames < unwound->stack.depth && found.callers_left;
	     found.callers_left--) {
		const struct shadow_frame *caller = &shadow->callers.items[found.callers_left - 1];

		if (unwound->positions[found.true_frames].address == caller->address)
			found.true_frames++;
		else if (!caller->is_optional)
			break;
	}
	return found;
}

enum verdict verdict_on(const struct unwound *unwound, const struct shadow *shadow,
			const struct frame **last_true)
{
	const struct agreement agreement = compare(unwound, shadow);
	const struct stack *stack = &unwound->stack;

	*last_true = stack->frames[agreement.true_frames - 1];
	if (shadow->is_partial && !agreement.callers_left)
		return stack->end == STACK_ROOT ? VERDICT_WHOLE : VERDICT_SHORT;
	if (agreement.true_frames < stack->depth)
		return VERDICT_WRONG;
	if (stack->end != STACK_ROOT)
		return VERDICT_SHORT;
	return agreement.callers_left ? VERDICT_WRONG : VERDICT_WHOLE;
}

void verdict_log(const struct unwound *unwound, const struct shadow *shadow, FILE *log)
{
	static const char *const methods[FRAME_METHOD_COUNT] = { "registers", "CFI",
								 "frame pointer", "analysis" };
	size_t true_depth = shadow->callers.count + 1;

	for (size_t i = 0; i < MAX(unwound->stack.depth, true_depth); i++) {
		uint64_t truth = shadow->program_counter;
		const struct frame *frame;

		if (i > 0)
			truth = i < true_depth ? shadow->callers.items[true_depth - 1 - i].address
					       : 0;
		fprintf(log, "  true %12" PRIx64, truth);
		if (i < unwound->stack.depth) {
			frame = unwound->stack.frames[i];
			fprintf(log, "  found %12" PRIx64 " by %s, at %s+%#" PRIx64,
				unwound->positions[i].address, methods[frame->method],
				frame->module->path, frame->offset);
		}
		fputc('\n', log);
	}
}
