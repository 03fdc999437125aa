#include "unwind/x86/vdso_32.h"

#include "unwind/x86/patterns_32.h"

/*
 * The kernel ends each signal frame with a copy of its trampoline, as a mark for debuggers. The
 * offsets are from the stack pointer once the handler has returned: see <asm/sigframe.h>.
 */
#define SIGRETURN_MARK 720
#define SIGRETURN_CODE 0x80cd00000077b858 /* pop eax; mov eax, 119; int 0x80 */
#define RT_SIGRETURN_MARK 256
#define RT_SIGRETURN_CODE 0x80cd000000adb8 /* mov eax, 173; int 0x80 */

/* The frame of __kernel_vsyscall, from its stack pointer. */
#define PUSHED_EBP 0
#define PUSHED_EDX 4
#define PUSHED_ECX 8
#define SYSTEM_CALL_FRAME 16

#define CS_IN_SIGCONTEXT 60
#define USER_CS 0x23
#define USER_CS_OF_32_BIT_KERNEL 0x73

static bool stack_has(const struct frame_state *state, unsigned offset, size_t size, uint64_t value)
{
	uint64_t found;

	return snapshot_read(state->snapshot, frame_state_sp(state) + offset, size, &found) ==
		       SNAPSHOT_READ &&
	       found == value;
}

/* An earlier signal may have left a mark, so the context must be in its place too. */
static bool make_signal_rule(const struct frame_state *state, unsigned mark, uint64_t code,
			     int context, struct rule *rule)
{
	const unsigned cs = context + CS_IN_SIGCONTEXT;

	return stack_has(state, mark, sizeof(code), code) &&
	       (stack_has(state, cs, sizeof(uint16_t), USER_CS) ||
		stack_has(state, cs, sizeof(uint16_t), USER_CS_OF_32_BIT_KERNEL)) &&
	       x86_make_signal_rule(rule, context);
}

static bool was_pushed(const struct frame_state *state, unsigned number, unsigned offset)
{
	return stack_has(state, offset, X86_WORD, state->registers[number]);
}

/*
 * __kernel_vsyscall pushes three registers, and they still have those values, but for what the
 * instructions that enter and leave the kernel put there.
 */
static bool is_in_system_call(const struct frame_state *state)
{
	const uint64_t needed = BIT(X86_EBP) | BIT(X86_EDX) | BIT(X86_ECX);
	const uint64_t *now = state->registers;
	bool has_ebp = was_pushed(state, X86_EBP, PUSHED_EBP);
	bool has_edx = was_pushed(state, X86_EDX, PUSHED_EDX);

	if ((state->known & needed) != needed)
		return false;
	/* For a moment after SYSENTER, ebp is the stack pointer, and after SYSCALL it is ecx. */
	if (has_edx && was_pushed(state, X86_ECX, PUSHED_ECX))
		return has_ebp || now[X86_EBP] == now[X86_ESP] || now[X86_EBP] == now[X86_ECX];
	/* SYSRET returns to ecx. SYSEXIT returns to edx, with ecx as the stack pointer. */
	return has_ebp && ((has_edx && now[X86_ECX] == now[X86_EIP]) ||
			   (now[X86_EDX] == now[X86_EIP] && now[X86_ECX] == now[X86_ESP]));
}

static bool make_system_call_rule(struct rule *rule)
{
	rule->cfa = place_sum(X86_ESP, SYSTEM_CALL_FRAME);
	rule->return_address = place_at(PLACE_CFA, -X86_WORD);
	rule_save(rule, X86_EBP, place_at(PLACE_CFA, PUSHED_EBP - SYSTEM_CALL_FRAME));
	return true;
}

bool x86_vdso_make_rule(const struct frame_state *state, bool is_return, struct rule *rule)
{
	rule_init(rule, FOUND_BY_ANALYSIS);
	if (!is_return)
		return is_in_system_call(state) && make_system_call_rule(rule);
	return make_signal_rule(state, SIGRETURN_MARK, SIGRETURN_CODE, X86_SIGCONTEXT, rule) ||
	       make_signal_rule(state, RT_SIGRETURN_MARK, RT_SIGRETURN_CODE, X86_RT_SIGCONTEXT,
				rule);
}
