/*
 * The facts are from asm_arm64.s and sys_linux_arm64.s in Go's runtime, and its ABI document. A
 * frame has the return address at its stack pointer, and the caller's frame pointer just below.
 */
#include "runtimes/go/go.h"
#include "unwind/arm64/encoding.h"

/* A signal handler that plants a call takes this much stack, for the old link register. */
#define PLANTED_SIZE 16

/* Where crosscall2 saves C's registers, from its stack pointer. */
#define C_SAVED_X19 32
#define C_SAVED_RECORD 176

/* asyncPreempt returns through one, and morestack is given its caller's link in the other. */
#define RESUME_REGISTER 27
#define MORESTACK_LINK 3

#define STUR_FP 0xf81f83fdU /* stur x29, [sp, #-8] */

static const struct go_pattern write_sp = { 0xfffffc1f, 0x9100001f };	   /* mov sp, xN */
static const struct go_pattern take_g0 = { UINT32_MAX, 0xf940011c };	   /* ldr x28, [x8] */
static const struct go_pattern save_c_record = { UINT32_MAX, 0xa90b7bfd }; /* stp x29, x30, ... */
static const struct go_pattern ret = { UINT32_MAX, 0xd65f03c0 };

/* str x3, [x28, #88]: later releases have dropped a word of sched, and use #88 for #96. */
static const struct go_pattern save_link_early = { UINT32_MAX, 0xf9002f83 };
#define SCHED_EARLY_LINK 32
#define SCHED_LINK 40

static unsigned count(const struct go_frame *frame, struct go_pattern pattern)
{
	return go_count_before(frame, pattern, A64_SIZE);
}

static uint32_t instruction_at(const struct go_frame *frame, uint64_t address)
{
	uint32_t word = 0;

	image_read(frame->image, address, &word, sizeof(word));
	return word;
}

/* @sp is the frame's own stack pointer. */
static void leave_frame(const struct go_frame *frame, struct place sp, struct rule *rule)
{
	int32_t size = frame->size + (rule->is_signal ? PLANTED_SIZE : 0);

	rule->cfa = sp;
	rule->cfa.offset += size;
	if (frame->size < 0) {
		rule->return_address = place_sum(RESUME_REGISTER, 0);
		rule_save(rule, ARM64_LR, place_sum(ARM64_LR, 0));
		return;
	}
	rule->return_address = frame->size ? place_at(PLACE_CFA, -size) : place_sum(ARM64_LR, 0);
	if (frame->size && instruction_at(frame, frame->address) != STUR_FP)
		rule_save(rule, ARM64_FP, place_at(PLACE_CFA, -size - ARM64_WORD));
	if (rule->is_signal)
		rule_save(rule, ARM64_LR, place_at(PLACE_CFA, -PLANTED_SIZE));
}

static void leave_crosscall2(const struct go_frame *frame, struct rule *rule)
{
	rule->cfa = place_sum(ARM64_SP, frame->size);
	rule->return_address = place_sum(ARM64_LR, 0);
	rule->lost_registers = 0;
	if (!frame->size || !count(frame, save_c_record))
		return;
	rule->return_address = place_at(PLACE_CFA, C_SAVED_RECORD + ARM64_WORD - frame->size);
	rule_save(rule, ARM64_FP, place_at(PLACE_CFA, C_SAVED_RECORD - frame->size));
	for (int number = 19; number < ARM64_FP; number++)
		rule_save(rule, number,
			  place_at(PLACE_CFA,
				   C_SAVED_X19 + (number - 19) * ARM64_WORD - frame->size));
}

/* Its caller has no frame yet, and so is left as if a signal had interrupted it. */
static void leave_morestack(const struct go_frame *frame, struct rule *rule)
{
	rule->is_signal = true;
	if (!count(frame, take_g0)) {
		rule->cfa = place_sum(ARM64_SP, 0);
		rule->return_address = place_sum(ARM64_LR, 0);
		rule_save(rule, ARM64_LR, place_sum(MORESTACK_LINK, 0));
	} else if (count(frame, write_sp)) {
		go_resume_goroutine(rule);
		rule_save(rule, ARM64_LR,
			  go_place_in_sched(count(frame, save_link_early) ? SCHED_EARLY_LINK
									  : SCHED_LINK));
	} else {
		rule->is_dead_end = true;
	}
}

static enum eval_result leave_cgo_call(struct frame_state *state, uint64_t *value)
{
	return go_leave_cgo_call(state, 0, 8, value);
}

/* These functions write the stack pointer once to leave a stack, and once to come back. */
static void leave_switch(const struct go_frame *frame, struct rule *rule)
{
	unsigned writes = count(frame, write_sp);
	uint32_t last = instruction_at(frame, frame->address - A64_SIZE);
	bool is_cgo_call = go_is_runtime(frame, "asmcgocall");

	if (is_cgo_call && a64_is(last, 0xfffffc1f, 0xd63f0000)) /* blr */
		leave_frame(frame, place_computed(leave_cgo_call, 0), rule);
	else if (is_cgo_call && writes && frame->size)
		rule->is_dead_end = true;
	else if (writes % 2 == 0 || !frame->size)
		leave_frame(frame, place_sum(ARM64_SP, 0), rule);
	else if (go_is_runtime(frame, "systemstack"))
		leave_frame(frame, place_computed(go_leave_system_stack, 0), rule);
	else
		leave_frame(frame, place_sum(ARM64_FP, ARM64_WORD), rule);
}

void go_make_arm64_rule(const struct go_frame *frame, struct rule *rule)
{
	if ((go_is_runtime(frame, "mcall") && count(frame, take_g0)) ||
	    (go_is_runtime(frame, "clone") && count(frame, ret)))
		rule->is_root = true;
	else if (go_is_runtime(frame, "morestack") || go_is_runtime(frame, "morestack_noctxt"))
		leave_morestack(frame, rule);
	else if (go_is_gogo(frame))
		rule->is_dead_end = true;
	else if (strcmp(frame->function.name, "crosscall2") == 0)
		leave_crosscall2(frame, rule);
	else if (frame->function.flags & PCLNTAB_WRITES_SP)
		leave_switch(frame, rule);
	else
		leave_frame(frame, place_sum(ARM64_SP, 0), rule);
}
