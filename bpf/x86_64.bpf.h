/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What a snapshot takes from an x86-64 thread. Each architecture's header defines these names. */
#pragma once

#include "kernel.bpf.h"
#include "record.h"

/* A leaf may use this much below the stack pointer, and an epilogue's CFI may point there. */
#define DWPROF_RED_ZONE 128

/* Where the C libraries have a thread's control block, from its thread pointer. */
#define DWPROF_CONTROL_BLOCK_OFFSET 0
#define DWPROF_CONTROL_BLOCK_SIZE 2048

/* A signal's ucontext lies 448 bytes below the XSAVE area, which is aligned to this. */
#define DWPROF_UCONTEXT_ALIGNMENT 64

/* Where a ucontext has the stack pointer. */
#define DWPROF_UCONTEXT_SP 160

#define DWPROF_CALL_PUSHES 8

/* A uretprobe's trampoline has entered the kernel by this byte, and has pushed this much. */
#define DWPROF_TRAMPOLINE_TRAP 13
#define DWPROF_TRAMPOLINE_PUSHES 24

/* UPROBE_XOL_SLOT_BYTES in the kernel. */
#define DWPROF_SLOT_SIZE 128

#define DWPROF_PT_REGS_PC offsetof(struct dwprof_pt_regs, rip)
#define DWPROF_KPROBE_PC_AHEAD 1 /* it is past the breakpoint */
#define DWPROF_INT3 0xcc
#define DWPROF_CALL 0xe8

/* The selector of a 32-bit process's code, __USER32_CS in the kernel. */
#define DWPROF_USER32_CS 0x23

/* The kernel's struct pt_regs, whose layout ptrace(2) has made an ABI. */
struct dwprof_pt_regs {
	struct dwprof_general_registers {
		__u64 r15, r14, r13, r12, rbp, rbx, r11, r10, r9, r8, rax, rcx, rdx, rsi, rdi;
	} general;
	__u64 orig_rax, rip, cs, flags, rsp, ss;
};

/* The registers that finding a stack needs. */
struct dwprof_registers {
	__u64 pc, cs, flags, sp, fp;
	const struct dwprof_pt_regs *all; /* in the kernel's memory */
};

static __always_inline __u64 dwprof_untag(__u64 pointer)
{
	return pointer;
}

static __always_inline void dwprof_read_registers(struct dwprof_registers *to, const void *pt_regs)
{
	to->all = pt_regs;
	bpf_probe_read_kernel(to, offsetof(struct dwprof_registers, fp), &to->all->rip);
	bpf_probe_read_kernel(&to->fp, sizeof(to->fp), &to->all->general.rbp);
}

static __always_inline enum dwprof_arch dwprof_arch_of(const struct dwprof_registers *registers)
{
	return (__u16)registers->cs == DWPROF_USER32_CS ? DWPROF_ARCH_X86 : DWPROF_ARCH_X86_64;
}

/* Whether the thread with these registers is in execve() or execveat(). */
static __always_inline int dwprof_calls_exec(const struct dwprof_pt_regs *all)
{
	const __u64 number = dwprof_kernel_word(&all->orig_rax);

	if ((__u16)dwprof_kernel_word(&all->cs) == DWPROF_USER32_CS)
		return number == 11 || number == 358;
	return number == 59 || number == 322;
}

/* x86-64 has 17 registers, so the rest of @to can hold them while they are put in order. */
static __always_inline void dwprof_store_registers(const struct dwprof_registers *from, __u64 *to)
{
	struct dwprof_general_registers *spare = (struct dwprof_general_registers *)&to[17];

	bpf_probe_read_kernel(spare, sizeof(*spare), from->all);
	to[0] = spare->rax;
	to[1] = spare->rdx;
	to[2] = spare->rcx;
	to[3] = spare->rbx;
	to[4] = spare->rsi;
	to[5] = spare->rdi;
	to[6] = spare->rbp;
	to[7] = from->sp;
	to[8] = spare->r8;
	to[9] = spare->r9;
	to[10] = spare->r10;
	to[11] = spare->r11;
	to[12] = spare->r12;
	to[13] = spare->r13;
	to[14] = spare->r14;
	to[15] = spare->r15;
	to[16] = from->pc;
	__builtin_memset(spare, 0, sizeof(*spare));
}

/* 32-bit code has it as the base of a segment, whose descriptor holds that in two parts. */
static __always_inline __u64 dwprof_thread_pointer(struct task_struct___dwprof *task)
{
	__u64 word = BPF_CORE_READ(task, thread.fsbase);

	if (word || !bpf_core_field_exists(task->thread.tls_array))
		return word;
	bpf_core_read(&word, sizeof(word), &task->thread.tls_array);
	return (word >> 16 & 0xffffff) | (word >> 56 << 24);
}

/* Go keeps its current g in a register, which C code and assembly may use for other things. */
static __always_inline __u64 dwprof_goroutine_register(const struct dwprof_registers *registers)
{
	__u64 g;

	bpf_probe_read_kernel(&g, sizeof(g), &registers->all->general.r14);
	return g;
}

/* It also keeps it in a thread-local variable, which lies just below the thread pointer. */
static __always_inline __u64 dwprof_saved_goroutine(const struct dwprof_thread *thread)
{
	__u64 g;

	dwprof_read_user(thread, dwprof_thread_pointer(thread->task) - sizeof(g), &g, sizeof(g));
	return g;
}

/*
 * Whether the kernel has yet to move the thread back onto the breakpoint that it has hit. The same
 * byte may end an ordinary instruction, where a step back does no harm. It also pads the gap before
 * a function, and may stand for a one-byte push that the kernel has done by now.
 */
static __always_inline int dwprof_is_past_breakpoint(const struct dwprof_thread *thread,
						     const struct dwprof_registers *registers)
{
	const struct dwprof_general_registers *general = &registers->all->general;
	__u64 top, word;

	dwprof_read_user(thread, registers->pc - 1, &word, sizeof(__u16));
	if (registers->pc % 16 == 0 || (__u8)word != DWPROF_INT3 ||
	    (__u8)(word >> 8) == DWPROF_INT3)
		return 0;
	dwprof_read_user(thread, registers->sp, &top, sizeof(top));
	if (dwprof_arch_of(registers) == DWPROF_ARCH_X86) {
		top = (__u32)top;
		bpf_probe_read_kernel(&word, sizeof(word), &general->rsi);
		if (top == word)
			return 0;
		bpf_probe_read_kernel(&word, sizeof(word), &general->rdi);
		if (top == word)
			return 0;
	}
	bpf_probe_read_kernel(&word, sizeof(word), &general->rbx);
	if (top == registers->fp || top == word)
		return 0;
	bpf_probe_read_kernel(&word, sizeof(word), &general->rax);
	return top != word;
}

/*
 * A uretprobe's trampoline pushes three registers and makes a system call. That puts the return
 * address in the place of the first, and "pop %r11; pop %rcx; ret" follow, from byte 13.
 */
static __always_inline void dwprof_finish_trampoline(const struct dwprof_thread *thread,
						     struct dwprof_registers *registers,
						     __u64 offset)
{
	__u64 sp = registers->sp + (offset == 13 ? 16 : offset == 15 ? 8 : 0), pc;
	__u8 code;

	dwprof_read_user(thread, sp, &pc, sizeof(pc));
	dwprof_read_user(thread, pc - 5, &code, sizeof(code));
	/* The kernel may not have written the address yet. */
	if (offset < 13 || (offset == 13 && code != DWPROF_CALL))
		return;
	registers->pc = pc;
	registers->sp = sp + sizeof(pc);
}

static __always_inline void dwprof_replace_link(struct dwprof_registers *registers, __u64 from,
						__u64 to)
{
}

/* The return address of a kernel function that is at its first instruction. */
static __always_inline __u64 dwprof_kernel_caller(const struct dwprof_pt_regs *registers)
{
	return dwprof_kernel_word((void *)dwprof_kernel_word(&registers->rsp));
}
