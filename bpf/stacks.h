/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Finds, from a thread's own memory, the stacks that the kernel does not know of: the one that a
 * signal handler has interrupted, and those of Go's runtime.
 *
 * BPF programs and user space share this. Each has its own struct dwprof_thread and dwprof_read().
 */
#pragma once

#ifndef __VMLINUX_H__
#include <linux/types.h>
#endif

#define DWPROF_INLINE static inline __attribute__((always_inline))

struct dwprof_thread;

/* For DWPROF_SHARED, which job.bpf.h describes. DWPROF_NUMBERS declares one parameter or two. */
#define DWPROF_ONE_NUMBER(a) __u64 a
#define DWPROF_TWO_NUMBERS(a, b) __u64 a, __u64 b
#define DWPROF_THIRD(a, b, third, ...) third
#define DWPROF_NUMBERS(...) \
	DWPROF_THIRD(__VA_ARGS__, DWPROF_TWO_NUMBERS, DWPROF_ONE_NUMBER, )(__VA_ARGS__)
// NOLINTBEGIN(bugprone-macro-parentheses)
#define DWPROF_SHARED_HEAD(name, type, state, ...)                                \
	DWPROF_INLINE __u64 name(const struct dwprof_thread *thread, type *state, \
				 DWPROF_NUMBERS(__VA_ARGS__))
// NOLINTEND(bugprone-macro-parentheses)

/* Copies the memory of @thread, and leaves zeros if that fails. */
DWPROF_INLINE void dwprof_read(const struct dwprof_thread *thread, __u64 address, void *to,
			       __u32 size);

/* The live part of one stack. All zeros is none. */
struct dwprof_stack {
	__u64 start;
	__u64 top; /* 0 if not known */
};

DWPROF_INLINE __u64 dwprof_word(const struct dwprof_thread *thread, __u64 address)
{
	__u64 word;

	dwprof_read(thread, address, &word, sizeof(word));
	return word;
}

/* With the registers of AMX or SVE, the frame that the kernel pushes takes over 10 KiB. */
#define DWPROF_MIN_SIGNAL_FRAME 512
#define DWPROF_MAX_SIGNAL_FRAME (32 << 10)
#define DWPROF_MAX_ALTSTACK (1 << 30)

/* Offsets in a ucontext, on every 64-bit architecture. The kernel leaves the link null. */
#define DWPROF_UC_LINK 8
#define DWPROF_UC_STACK 16

/* How far a stack pointer may be below a stack that has overflowed: the kernel's guard gap. */
#define DWPROF_MAX_OVERFLOW (1 << 20)

/* SS_ONSTACK and SS_AUTODISARM. */
#define DWPROF_ALTSTACK_FLAGS 0x80000001

/*
 * The kernel saves the thread's sigaltstack(2) in the ucontext of each signal. If @address holds
 * the ucontext of the signal that entered that stack, and @sp is on it, this gives the stack's top;
 * otherwise 0. @sp_offset is where a ucontext has the stack pointer.
 */
DWPROF_INLINE __u64 dwprof_altstack_top(const struct dwprof_thread *thread, __u64 sp, __u64 address,
					__u32 sp_offset)
{
	struct {
		__u64 ss_sp;
		__u32 ss_flags, padding;
		__u64 ss_size;
	} context;
	__u64 top;

	dwprof_read(thread, address + DWPROF_UC_STACK, &context, sizeof(context));
	top = context.ss_sp + context.ss_size;
	if ((context.ss_flags & ~DWPROF_ALTSTACK_FLAGS) || context.ss_size > DWPROF_MAX_ALTSTACK ||
	    sp - context.ss_sp >= context.ss_size || top - address < DWPROF_MIN_SIGNAL_FRAME ||
	    top - address > DWPROF_MAX_SIGNAL_FRAME)
		return 0;
	if (dwprof_word(thread, address + DWPROF_UC_LINK))
		return 0;
	/* A nested signal found the thread on this stack already. */
	if (dwprof_word(thread, address + sp_offset) - context.ss_sp < context.ss_size)
		return 0;
	return top;
}

/* A 32-bit thread's saved registers begin at a multiple of the one, and fit in the other. */
#define DWPROF_CONTEXT_32_ALIGNMENT 4ULL
#define DWPROF_CONTEXT_32_SIZE 128

/* Offsets in x86's struct sigcontext_32, and the selectors of 32-bit code and its stack. */
#define DWPROF_X86_SP 28
#define DWPROF_X86_CS 60
#define DWPROF_X86_SP_AND_SS 68
#define DWPROF_X86_CODE_SELECTOR 0x23
#define DWPROF_X86_STACK_SELECTOR 0x2bULL

/* Offsets in ARM's ucontext, and the flags that mark the one of a handler without SA_SIGINFO. */
#define DWPROF_ARM_SS_SP 8
#define DWPROF_ARM_SS_SIZE 16
#define DWPROF_ARM_SP 84
#define DWPROF_ARM_PLAIN_FLAGS 0x5ac3c35a

DWPROF_INLINE __u32 dwprof_word_32(const struct dwprof_thread *thread, __u64 address)
{
	return dwprof_word(thread, address);
}

/*
 * If @address holds the registers that a signal saved as it moved a 32-bit thread to the stack that
 * @sp is on, this gives the stack pointer among them; otherwise 0. Only some of these frames say
 * where the alternate stack is, so they are known by their constants.
 */
DWPROF_INLINE __u32 dwprof_interrupted_sp_32(const struct dwprof_thread *thread, __u32 sp,
					     __u64 address)
{
	__u32 saved = 0;

	if (dwprof_word_32(thread, address + DWPROF_X86_CS) == DWPROF_X86_CODE_SELECTOR) {
		saved = dwprof_word_32(thread, address + DWPROF_X86_SP);
		if (dwprof_word(thread, address + DWPROF_X86_SP_AND_SS) !=
		    (DWPROF_X86_STACK_SELECTOR << 32 | saved))
			return 0;
	} else if (dwprof_word_32(thread, address) == DWPROF_ARM_PLAIN_FLAGS ||
		   (!dwprof_word(thread, address) &&
		    dwprof_word_32(thread, address + DWPROF_ARM_SS_SP) <= sp &&
		    dwprof_word_32(thread, address + DWPROF_ARM_SS_SP) +
				    dwprof_word_32(thread, address + DWPROF_ARM_SS_SIZE) - address -
				    DWPROF_MIN_SIGNAL_FRAME <
			    DWPROF_MIN_SIGNAL_FRAME)) {
		saved = dwprof_word_32(thread, address + DWPROF_ARM_SP);
	}
	/* A nested signal found the thread just above its frame. */
	return saved - address < DWPROF_MAX_SIGNAL_FRAME ? 0 : saved;
}

/* Offsets in the struct g of Go's runtime, the same from Go 1.18 on. Its m starts with its g0. */
#define DWPROF_G_M 48
#define DWPROF_G_SAVED_SP 56

/* This much of a g holds its stack's bounds and its saved registers. The unwinder expects it. */
#define DWPROF_G_SIZE 112

/* How the struct g starts. */
struct dwprof_g {
	__u64 stack_low, stack_high;
};

/* m.curg is the first goroutine in these words of the struct m. Releases differ in which. */
#define DWPROF_CURG_FIRST 23
#define DWPROF_CURG_LAST 25

/* A system stack that is larger is not Go's own but the C library's, whose top Go only guesses. */
#define DWPROF_MAX_GO_SYSTEM_STACK (32 << 10)

/* A thread of Go runs a goroutine on one stack, and the runtime or C code on its system stack. */
struct dwprof_go_stacks {
	__u64 top;		   /* of the stack in use; 0 if that is the thread's own */
	struct dwprof_stack other; /* where the frames go on */
	__u64 waiting_g;	   /* the goroutine, if @other is its stack */
};

DWPROF_INLINE int dwprof_g_holds(const struct dwprof_g *g, __u64 address)
{
	return address >= g->stack_low && address < g->stack_high;
}

/* The goroutine that the thread @m is running, or 0. */
DWPROF_INLINE __u64 dwprof_find_curg(const struct dwprof_thread *thread, __u64 m)
{
	for (int i = DWPROF_CURG_FIRST; i <= DWPROF_CURG_LAST; i++) {
		__u64 address = dwprof_word(thread, m + i * sizeof(__u64));

		if (address && dwprof_word(thread, address + DWPROF_G_M) == m)
			return address;
	}
	return 0;
}

/* Fails unless @address is that of a g. */
DWPROF_INLINE int dwprof_find_go_stacks(const struct dwprof_thread *thread, __u64 address, __u64 sp,
					struct dwprof_go_stacks *stacks)
{
	__u64 m = address ? dwprof_word(thread, address + DWPROF_G_M) : 0;
	__u64 g0 = m ? dwprof_word(thread, m) : 0, system_top, curg;
	struct dwprof_g g;

	if (!g0 || dwprof_word(thread, g0 + DWPROF_G_M) != m)
		return 0;
	dwprof_read(thread, g0, &g, sizeof(g));
	system_top = g.stack_high - g.stack_low <= DWPROF_MAX_GO_SYSTEM_STACK ? g.stack_high : 0;
	stacks->top = system_top - sp <= DWPROF_MAX_GO_SYSTEM_STACK ? system_top : 0;

	curg = dwprof_find_curg(thread, m);
	if (!curg)
		return 1;
	dwprof_read(thread, curg, &g, sizeof(g));
	if (dwprof_g_holds(&g, sp)) {
		stacks->top = g.stack_high;
		/* C code may have called this goroutine. */
		if (!system_top)
			stacks->other.start = dwprof_word(thread, g0 + DWPROF_G_SAVED_SP);
		return 1;
	}
	stacks->waiting_g = curg;
	stacks->other = (struct dwprof_stack){ dwprof_word(thread, curg + DWPROF_G_SAVED_SP),
					       g.stack_high };
	/* To call the vdso, a goroutine borrows the system stack and saves nothing in its g. */
	if (address != g0 || !dwprof_g_holds(&g, stacks->other.start))
		stacks->other.start = g.stack_low;
	return 1;
}
