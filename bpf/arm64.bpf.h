/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What a snapshot takes from an arm64 thread. Each architecture's header defines these names. */
#pragma once

#include "kernel.bpf.h"
#include "record.h"

/* The ABI has none, but CFI may still point at the twelve registers that an epilogue has popped. */
#define DWPROF_RED_ZONE 96

/* Where the C libraries have a thread's control block, from its thread pointer. */
#define DWPROF_CONTROL_BLOCK_OFFSET (-2048)
#define DWPROF_CONTROL_BLOCK_SIZE 2048

/* A signal's ucontext is aligned to this, and has the stack pointer there. */
#define DWPROF_UCONTEXT_ALIGNMENT 16
#define DWPROF_UCONTEXT_SP 432

/* PSR_MODE32_BIT in the kernel. A 32-bit thread keeps its stack pointer in x13. */
#define DWPROF_MODE_32_BIT 0x10
#define DWPROF_32_BIT_SP 13
#define DWPROF_THUMB_STATE 0x20 /* PSR_AA32_T_BIT, which no 64-bit thread has */

/* The kernel's struct pt_regs begins with x0 to x30, sp, pc and pstate: see <asm/ptrace.h>. */
#define DWPROF_FP 29
#define DWPROF_LR 30
#define DWPROF_SP 31
#define DWPROF_PC 32
#define DWPROF_PSTATE 33
#define DWPROF_SYSCALL_NUMBER 35 /* in the low half, after orig_x0 */
#define DWPROF_PT_REGS_PC (DWPROF_PC * sizeof(__u64))
#define DWPROF_KPROBE_PC_AHEAD 0

/* Neither a call nor a uretprobe's trampoline pushes anything. */
#define DWPROF_CALL_PUSHES 0
#define DWPROF_TRAMPOLINE_PUSHES 0
#define DWPROF_TRAMPOLINE_TRAP 0

/* A uprobe's slot holds one instruction, and a thread that has run it is just past that. */
#define DWPROF_SLOT_SIZE 8

/* The registers that finding a stack needs. */
struct dwprof_registers {
	__u64 fp, lr, sp, pc, pstate;
	const __u64 *all; /* in the kernel's memory */
};

/* The processor ignores the top byte of a pointer, and allocators keep a tag there. */
static __always_inline __u64 dwprof_untag(__u64 pointer)
{
	return pointer << 8 >> 8;
}

static __always_inline enum dwprof_arch dwprof_arch_of(const struct dwprof_registers *registers)
{
	return registers->pstate & DWPROF_MODE_32_BIT ? DWPROF_ARCH_ARM : DWPROF_ARCH_ARM64;
}

static __always_inline void dwprof_read_registers(struct dwprof_registers *to, const void *pt_regs)
{
	to->all = pt_regs;
	bpf_probe_read_kernel(to, offsetof(struct dwprof_registers, all), to->all + DWPROF_FP);
	if (dwprof_arch_of(to) == DWPROF_ARCH_ARM) {
		bpf_probe_read_kernel(&to->sp, sizeof(to->sp), to->all + DWPROF_32_BIT_SP);
		/* Thumb code keeps its frame pointer in r7, and other code in r11. */
		bpf_probe_read_kernel(&to->fp, sizeof(to->fp),
				      to->all + (to->pstate & DWPROF_THUMB_STATE ? 7 : 11));
	}
	to->fp = dwprof_untag(to->fp);
	to->sp = dwprof_untag(to->sp);
}

/* Whether the thread with these registers is in execve() or execveat(). */
static __always_inline int dwprof_calls_exec(const __u64 *all)
{
	const __u32 number = dwprof_kernel_word(all + DWPROF_SYSCALL_NUMBER);

	if (dwprof_kernel_word(all + DWPROF_PSTATE) & DWPROF_MODE_32_BIT)
		return number == 11 || number == 387;
	return number == 221 || number == 281;
}

static __always_inline void dwprof_store_registers(const struct dwprof_registers *from, __u64 *to)
{
	bpf_probe_read_kernel(to, DWPROF_REGISTER_COUNT * sizeof(*to), from->all);
	to[DWPROF_LR] = from->lr;
	to[DWPROF_SP] = from->sp;
	to[DWPROF_PC] = from->pc | (from->pstate & DWPROF_THUMB_STATE) / DWPROF_THUMB_STATE;
}

/* The kernel notes it when a thread is made, and at each switch. */
static __always_inline __u64 dwprof_thread_pointer(struct task_struct___dwprof *task)
{
	return dwprof_untag(BPF_CORE_READ(task, thread.uw.tp_value));
}

/* Go keeps its current g in x28... */
static __always_inline __u64 dwprof_goroutine_register(const struct dwprof_registers *registers)
{
	__u64 g;

	bpf_probe_read_kernel(&g, sizeof(g), registers->all + 28);
	return g;
}

/* ...and saves it for C code at an offset that only its linker knows. */
static __always_inline __u64 dwprof_saved_goroutine(const struct dwprof_thread *thread)
{
	return 0;
}

/* A breakpoint leaves the thread on itself. */
static __always_inline int dwprof_is_past_breakpoint(const struct dwprof_thread *thread,
						     const struct dwprof_registers *registers)
{
	return 0;
}

/* The trampoline is one breakpoint, from which the kernel goes straight to the caller. */
static __always_inline void dwprof_finish_trampoline(const struct dwprof_thread *thread,
						     struct dwprof_registers *registers,
						     __u64 offset)
{
}

static __always_inline void dwprof_replace_link(struct dwprof_registers *registers, __u64 from,
						__u64 to)
{
	if ((__u32)registers->lr == (__u32)from)
		registers->lr = to;
}

/* The return address of a kernel function that is at its first instruction. */
static __always_inline __u64 dwprof_kernel_caller(const __u64 *registers)
{
	return dwprof_kernel_word(registers + DWPROF_LR);
}
