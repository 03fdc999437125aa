/* The facts are from asm_amd64.s and sys_linux_amd64.s in Go's runtime, and its ABI document. */
#include "runtimes/go/go.h"

/* mov 0x38(%REG), %rsp: the switch to the stack pointer that a g has saved. */
static const struct go_pattern switch_to_g = { 0xfff8fffe, 0x38608b48 };

/* mov (%rbx), %rsp: the same in gogo. */
static const struct go_pattern switch_in_gogo = { 0xffffff, 0x238b48 };

/* mov $SYS_gettid, %eax: only the child's side of clone has it. */
static const struct go_pattern ask_thread_id = { UINT32_MAX, 0xbab8 };

/* mov %rdi, (%rsp): how asmcgocall saves the depth since it has a frame. */
static const struct go_pattern save_packed_depth = { UINT32_MAX, 0x243c8948 };

/* The code on either side of a frame's address. */
struct nearby {
	uint8_t before[2];
	uint8_t after[8];
};

#define IS_AT(code, bytes) (memcmp((code)->after, bytes, sizeof(bytes) - 1) == 0)

static bool has_passed(const struct go_frame *frame, const char *name, struct go_pattern pattern)
{
	return go_is_runtime(frame, name) && go_count_before(frame, pattern, 1);
}

/* mov %rbp, N(%rsp) */
static bool is_about_to_save_rbp(const struct nearby *code)
{
	return IS_AT(code, "\x48\x89\x6c\x24") || IS_AT(code, "\x48\x89\xac\x24");
}

/* In a prologue, lea N(%rsp), %rbp or mov %rsp, %rbp; in an epilogue, add $N, %rsp and ret. */
static bool has_own_rbp(const struct go_frame *frame, const struct nearby *code)
{
	return frame->size && !is_about_to_save_rbp(code) && !IS_AT(code, "\x48\x8d\x6c\x24") &&
	       !IS_AT(code, "\x48\x89\xe5") &&
	       !(IS_AT(code, "\x48\x83\xc4") && code->after[4] == 0xc3);
}

static enum eval_result leave_cgo_call(struct frame_state *state, uint64_t *value)
{
	return go_leave_cgo_call(state, 48, 40, value);
}

/* As later releases lay out the frame. */
static enum eval_result leave_packed_cgo_call(struct frame_state *state, uint64_t *value)
{
	return go_leave_cgo_call(state, 8, 0, value);
}

/* A function that switches stacks leaves rbp behind: at its own frame, or else at its caller's. */
static struct place find_cfa(const struct go_frame *frame, const struct nearby *code)
{
	bool is_in_c = memcmp(code->before, "\xff\xd0", 2) == 0; /* call *%rax */

	if (frame->function.flags & PCLNTAB_WRITES_SP) {
		if (frame->is_return && has_passed(frame, "asmcgocall", save_packed_depth))
			return place_computed(leave_packed_cgo_call, frame->size + X86_64_WORD);
		if (has_own_rbp(frame, code))
			return place_sum(X86_64_RBP, 2 * X86_64_WORD);
		if (!frame->size && go_is_runtime(frame, "asmcgocall"))
			return place_computed(is_in_c ? leave_cgo_call : go_leave_system_stack,
					      X86_64_WORD);
		if (!frame->size && go_is_runtime(frame, "systemstack"))
			return place_computed(go_leave_system_stack, X86_64_WORD);
	}
	return place_sum(X86_64_RSP, frame->size + X86_64_WORD);
}

/* C enters Go through assembly that saves C's registers below rbp, in this order. */
static void restore_c_registers(struct rule *rule)
{
	static const uint8_t saved[] = { X86_64_RBX, X86_64_R12, X86_64_R13, X86_64_R14,
					 X86_64_R15 };

	for (int i = 0; i < (int)ARRAY_SIZE(saved); i++)
		rule_save(rule, saved[i], place_at(PLACE_CFA, (i - 7) * X86_64_WORD));
}

static void leave_frame(const struct go_frame *frame, struct rule *rule)
{
	struct nearby code = { 0 };

	if (frame->is_return)
		image_read(frame->image, frame->address - sizeof(code.before), code.before,
			   sizeof(code.before));
	else
		image_read(frame->image, frame->address, code.after, sizeof(code.after));
	rule->cfa = find_cfa(frame, &code);
	rule->return_address = place_at(PLACE_CFA, -X86_64_WORD);
	if (frame->size && !is_about_to_save_rbp(&code))
		rule_save(rule, X86_64_RBP, place_at(PLACE_CFA, -2 * X86_64_WORD));
	if (frame->is_return && strcmp(frame->function.name, "crosscall2") == 0)
		restore_c_registers(rule);
}

void go_make_x86_64_rule(const struct go_frame *frame, struct rule *rule)
{
	if (has_passed(frame, "mcall", switch_to_g) || has_passed(frame, "clone", ask_thread_id))
		rule->is_root = true;
	else if (has_passed(frame, "morestack", switch_to_g))
		go_resume_goroutine(rule);
	else if (go_is_gogo(frame) && go_count_before(frame, switch_in_gogo, 1))
		rule->is_dead_end = true;
	else
		leave_frame(frame, rule);
}
