/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Undoes, in a snapshot, what anybody's uprobes do to a thread: see kernel/events/uprobes.c.
 *
 * A probed instruction runs from a copy, in a page of slots. A uretprobe swaps a function's return
 * address for that of the page's first slot, the trampoline.
 */
#pragma once

#include "extent.bpf.h"

/* MAX_URETPROBE_DEPTH in the kernel. */
#define DWPROF_MAX_URETPROBES 64

/* The bits of an address that no signature takes. */
#define DWPROF_PLAIN_BITS ((1ULL << 39) - 1)

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct return_instance___dwprof {
	unsigned long stack; /* the stack pointer at the function's entry */
	unsigned long orig_ret_vaddr;
	struct return_instance___dwprof *next; /* the next one outwards */
};

struct uprobe_task___dwprof {
	unsigned long vaddr;
	unsigned long xol_vaddr;
	struct return_instance___dwprof *return_instances;
};

struct xol_area___dwprof {
	unsigned long vaddr;
};

struct mm_struct___dwprof_uprobes {
	struct {
		struct xol_area___dwprof *xol_area;
	} uprobes_state;
};

struct task_struct___dwprof_uprobes {
	struct mm_struct___dwprof_uprobes *mm;
	struct uprobe_task___dwprof *utask; /* only with CONFIG_UPROBES */
};

#pragma clang attribute pop

/* NULL for a thread that has never hit a uprobe. */
static __always_inline struct uprobe_task___dwprof *dwprof_uprobes_of(const void *any_task)
{
	const struct task_struct___dwprof_uprobes *task = any_task;

	return bpf_core_field_exists(task->utask) ? BPF_CORE_READ(task, utask) : NULL;
}

static __always_inline struct return_instance___dwprof *dwprof_first_return(const void *task)
{
	struct uprobe_task___dwprof *uprobes = dwprof_uprobes_of(task);

	return uprobes ? BPF_CORE_READ(uprobes, return_instances) : NULL;
}

static __always_inline __u64 dwprof_trampoline(const void *task)
{
	return BPF_CORE_READ((const struct task_struct___dwprof_uprobes *)task, mm,
			     uprobes_state.xol_area, vaddr);
}

/* The return address that belongs at @address, by the instances from @first on; or else @word. */
DWPROF_VERIFIED_ONCE __u64 dwprof_find_return(__u64 first, __u64 address, __u64 word)
{
	struct return_instance___dwprof *instance = (void *)first;

	if (!bpf_core_field_exists(instance->stack))
		return word;
#pragma nounroll
	for (int i = 0; i < DWPROF_MAX_URETPROBES && instance; i++) {
		__u64 distance = BPF_CORE_READ(instance, stack) - address;

		/* A link register is saved somewhere in the function's own frame. */
		if (DWPROF_CALL_PUSHES ? !distance : distance - 1 < DWPROF_MAX_STACK_SIZE)
			return BPF_CORE_READ(instance, orig_ret_vaddr);
		instance = BPF_CORE_READ(instance, next);
	}
	return word;
}

/* What @word, which is on the stack at @address, would be without uretprobes. */
static __always_inline __u64 dwprof_true_return(const void *task, __u64 address, __u64 word)
{
	struct return_instance___dwprof *first = dwprof_first_return(task);

	if (!first || (word ^ dwprof_trampoline(task)) & DWPROF_PLAIN_BITS)
		return word;
	return dwprof_find_return((__u64)first, address, word);
}

static __always_inline void dwprof_leave_trampoline(const struct dwprof_thread *thread)
{
	struct dwprof_registers *registers = &thread->job->registers;
	const void *task = thread->task;
	struct return_instance___dwprof *instance = dwprof_first_return(task);
	__u64 trampoline = dwprof_trampoline(task), offset = registers->pc - trampoline;
	__u64 sp = BPF_CORE_READ(instance, stack) + DWPROF_CALL_PUSHES;

	if (instance)
		dwprof_replace_link(registers, trampoline, BPF_CORE_READ(instance, orig_ret_vaddr));
	if (!trampoline || offset >= DWPROF_SLOT_SIZE)
		return;
	/* Once the kernel has dealt with this return, the first instance is a caller's. */
	if (!instance || offset > DWPROF_TRAMPOLINE_TRAP ||
	    sp - registers->sp > DWPROF_TRAMPOLINE_PUSHES) {
		dwprof_finish_trampoline(thread, registers, offset);
		return;
	}
	registers->pc = BPF_CORE_READ(instance, orig_ret_vaddr);
	registers->sp = sp;
}

/* Moves the registers out of a slot, to where the thread would be without the probe. */
static __always_inline void dwprof_leave_slots(const struct dwprof_thread *thread)
{
	struct dwprof_registers *registers = &thread->job->registers;
	struct uprobe_task___dwprof *uprobes = dwprof_uprobes_of(thread->task);
	__u64 slot = 0;

	/* Calibration finds none of these structs, so any thread may have hit a uprobe. */
	if (uprobes)
		slot = BPF_CORE_READ(uprobes, xol_vaddr);
	else if (!DWPROF_IS_CALIBRATED)
		return;
	if (slot && registers->pc - slot < DWPROF_SLOT_SIZE)
		registers->pc += BPF_CORE_READ(uprobes, vaddr) - slot;
	else if (dwprof_is_past_breakpoint(thread, registers))
		registers->pc--;
	if (uprobes)
		dwprof_leave_trampoline(thread);
}
