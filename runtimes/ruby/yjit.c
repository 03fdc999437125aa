#include "runtimes/ruby/yjit.h"

#include "runtimes/ruby/registers.h"

#define WORD sizeof(uint64_t)
#define SAVED_COUNT 3

/* With every register that a call does not preserve. */
#define X86_64_MAX_FRAME (20 * WORD)

/* Each push keeps the stack aligned. */
#define ARM64_PUSH (2 * WORD)
#define ARM64_MAX_FRAME (32 * ARM64_PUSH)

bool ruby_yjit_owns(const struct ruby_capture *capture, enum arch arch,
		    const struct hook_frame *frame)
{
	const struct ruby_registers *numbers = ruby_registers_of(arch);
	const uint64_t control_frame = ruby_register(frame, numbers->jit_frame);
	size_t call;

	return frame->frame->kind == FRAME_JIT && capture->head.context &&
	       ruby_register(frame, numbers->jit_context) == capture->head.context &&
	       (ruby_capture_find_frame(capture, control_frame, &call) ||
		ruby_capture_find_frame(capture, control_frame + capture->frame_size, &call));
}

/* What lies below @sp has been popped again, or is still to be pushed. */
static void place_saved(enum arch arch, uint64_t sp, uint64_t top, uint64_t step,
			struct frame_layout *layout)
{
	const struct ruby_registers *numbers = ruby_registers_of(arch);
	const uint8_t saved[SAVED_COUNT] = { numbers->jit_frame, numbers->jit_context,
					     numbers->jit_stack };

	for (size_t i = 0; i < SAVED_COUNT && top - (i + 1) * step >= sp; i++)
		layout->places[saved[i]] = top - (i + 1) * step;
}

/*
 * Each attempt takes the next word that points into the interpreter as the return address. One that
 * was not copied is proposed too, so that the stack ends with that reason.
 */
static enum hook_answer x86_64_leave(const struct runtime_instance *instance,
				     const struct snapshot *snapshot,
				     const struct hook_frame *frame, unsigned attempt,
				     struct frame_layout *layout)
{
	const uint64_t sp = frame->registers[X86_64_RSP], fp = ruby_register(frame, X86_64_RBP);
	uint64_t at = sp + (frame->frame->is_return ? SAVED_COUNT * WORD : 0), word;

	for (;; at += WORD) {
		if (at - sp >= X86_64_MAX_FRAME)
			return HOOK_DECLINES;
		if ((snapshot_read(snapshot, at, WORD, &word) != SNAPSHOT_READ ||
		     word - instance->code_address < instance->build->description.code_size) &&
		    !attempt--)
			break;
	}
	layout->caller_stack_pointer = at + WORD;
	layout->return_address_place = at;
	/* With --yjit-perf it has a frame pointer. ZJIT's methods have one each. */
	if (fp >= sp && fp < at - WORD)
		return HOOK_DECLINES;
	if (fp >= sp && fp == at - WORD)
		layout->places[X86_64_RBP] = at = fp;
	place_saved(ARCH_X86_64, sp, at, WORD, layout);
	return HOOK_PROPOSES;
}

/* From when the context is loaded until it is restored, the frame pointer is the frame's own. */
static enum hook_answer arm64_leave(const struct hook_frame *frame, struct frame_layout *layout)
{
	const uint64_t sp = frame->registers[ARM64_SP], fp = ruby_register(frame, ARM64_FP);
	const uint64_t size = fp - sp;

	if (size > ARM64_MAX_FRAME || (!frame->frame->is_return && size < 2 * ARM64_PUSH))
		return HOOK_DECLINES;
	layout->caller_stack_pointer = fp + 2 * WORD;
	layout->return_address_place = fp + WORD;
	layout->places[ARM64_FP] = fp;
	place_saved(ARCH_ARM64, sp, fp, ARM64_PUSH, layout);
	return HOOK_PROPOSES;
}

enum hook_answer ruby_yjit_leave(const struct runtime_instance *instance,
				 const struct snapshot *snapshot, const struct hook_frame *frame,
				 unsigned attempt, struct frame_layout *layout)
{
	if (snapshot->arch == ARCH_X86_64)
		return x86_64_leave(instance, snapshot, frame, attempt, layout);
	if (snapshot->arch == ARCH_ARM64 && !attempt)
		return arm64_leave(frame, layout);
	return HOOK_DECLINES;
}
