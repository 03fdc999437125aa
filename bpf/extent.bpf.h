/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Works out which of a thread's memory is its live stack, which may be in several places. */
#pragma once

#ifdef __TARGET_ARCH_arm64
#include "arm64.bpf.h"
#else
#include "x86_64.bpf.h"
#endif

/* As dwprof_forget(), but the verifier still knows the search's first member, its thread. */
#define dwprof_forget_search(search) \
	bpf_probe_read_kernel(&(search)->sp, sizeof(*(search)) - sizeof(void *), &(search)->sp)
#define DWPROF_REPEAT(count, step, search) \
	(dwprof_forget_search(search), bpf_loop(count, step, search, 0))

#include "second_stack.h"

/* A candidate for the top that is further above the stack pointer belongs to another stack. */
#define DWPROF_MAX_STACK_SIZE (1 << 30)

/* The default RLIMIT_STACK, and so the size of most threads' stacks. */
#define DWPROF_USUAL_STACK_SIZE (8 << 20)

/* The kernel leaves twice this between the main thread's stack and other mappings. */
#define DWPROF_LARGE_STACK_SIZE (64 << 20)

/* The most that a thread's memory has above its thread pointer: a control block, or variables. */
#define DWPROF_MAX_ABOVE_STACK (1 << 20)

/* How much of a stack that SS_AUTODISARM has hidden is searched for the signal's frame. */
#define DWPROF_MAX_DISARMED_STACK (128 << 10)

/* From asm-generic/signal-defs.h. */
#define DWPROF_SIGNAL_COUNT 64
#define DWPROF_SA_ONSTACK 0x08000000
#define DWPROF_SA_NODEFER 0x40000000

struct dwprof_extent {
	__u64 start;
	__u32 size; /* to be copied; 0 if there is no such stack */
};

/* In the order of their frames, the innermost first. */
enum {
	DWPROF_HANDLER_STACK,
	DWPROF_OWN_STACK,
	DWPROF_SECOND_TO_LAST, /* the stack from which that was called; in Go, the goroutine's g */
	DWPROF_LAST_STACK,     /* the stack before that one; in Go, the thread's other stack */
	DWPROF_EXTENT_COUNT
};

/* An array of struct dwprof_extent would have padding, and a BPF program has little stack. */
struct dwprof_extents {
	__u64 starts[DWPROF_EXTENT_COUNT];
	__u32 sizes[DWPROF_EXTENT_COUNT];
	__u32 bytes_left; /* that may still be copied */
	__u32 live_bytes; /* to the tops of all the stacks; 0 if that is not known */
	__u32 has_open_end;
};

static __always_inline struct dwprof_extent dwprof_extent_at(const struct dwprof_extents *extents,
							     int index)
{
	return (struct dwprof_extent){ extents->starts[index], extents->sizes[index] };
}

DWPROF_INLINE void dwprof_read(const void *thread, __u64 address, void *to, __u32 size)
{
	dwprof_read_user(thread, address, to, size);
}

/*
 * The main thread's stack starts at mm->start_stack. The C libraries put another thread's control
 * block, which its thread pointer points to, just above its stack. The nearer one is the top.
 */
static __always_inline __u64 dwprof_distance_to_top(struct task_struct___dwprof *task,
						    __u64 stack_pointer)
{
	__u64 to_main = BPF_CORE_READ(task, mm, start_stack) - stack_pointer;
	__u64 to_thread = dwprof_thread_pointer(task) - stack_pointer;

	return to_main < to_thread ? to_main : to_thread;
}

static long dwprof_note_end(void *task, struct vm_area_struct___dwprof *mapping, __u64 *end)
{
	*end = BPF_CORE_READ(mapping, vm_end);
	return 0;
}

struct dwprof_block_search {
	const void *task;
	__u64 thread_pointer;
	__u64 start; /* of the block, once found */
};

static long dwprof_check_block(__u32 index, struct dwprof_block_search *search)
{
	struct {
		__u64 start, size;
	} block;

	dwprof_read_user(search->task,
			 search->thread_pointer + DWPROF_CONTROL_BLOCK_OFFSET +
				 index * sizeof(__u64),
			 &block, sizeof(block));
	if (!block.start || (block.start | block.size) % DWPROF_PAGE_SIZE ||
	    block.start > search->thread_pointer ||
	    block.start + block.size - search->thread_pointer > DWPROF_MAX_ABOVE_STACK)
		return 0;
	search->start = block.start;
	return 1;
}

/*
 * Whether the thread's own stack reaches down to @stack_pointer, as far as the C library tells. The
 * kernel merges adjacent mappings, so a fibre can share one with a control block far above it.
 *
 * A control block has the start and the size of its thread's memory, side by side, at an offset
 * that each release chooses. That of a main thread has none, and no stack below it.
 */
static __always_inline int dwprof_is_thread_stack(struct task_struct___dwprof *task,
						  __u64 stack_pointer)
{
	struct dwprof_block_search search = { .task = task,
					      .thread_pointer = dwprof_thread_pointer(task) };

	if (!(BPF_CORE_READ(task, flags) & DWPROF_PF_FORKNOEXEC))
		return 0;
	bpf_loop(DWPROF_CONTROL_BLOCK_SIZE / sizeof(__u64), dwprof_check_block, &search, 0);
	if (search.start)
		return stack_pointer >= search.start;
	return BPF_CORE_READ(task, group_leader) != task;
}

/* Gives the top of the thread's own stack, or 0 if @sp is not on it or is @reach below that. */
static __always_inline __u64 dwprof_own_top(struct task_struct___dwprof *task, __u64 sp,
					    __u64 reach)
{
	__u64 distance = dwprof_distance_to_top(task, sp);

	if (distance >= reach)
		return 0;
	if (sp + distance != dwprof_thread_pointer(task))
		return sp + distance;
	return dwprof_is_thread_stack(task, sp) ? dwprof_thread_pointer(task) : 0;
}

/*
 * Gives the top of the thread's own stack if @sp is on it. Otherwise gives 0, and sets @end to that
 * of the mapping. To find that takes a lock, which may be busy, so it is done only when the
 * thread's own top is further away than a fibre's copy would go.
 *
 * If a signal found @sp where there is no memory, the stack that has overflowed is just above it.
 */
static __always_inline __u64 dwprof_find_top(struct task_struct___dwprof *task, __u64 sp,
					     int is_from_signal, __u32 open_bytes, __u64 *end)
{
	__u64 distance = dwprof_distance_to_top(task, sp), reach;

	/* A main thread's control block lies among other mappings, such as second stacks. */
	if (distance < open_bytes && (sp + distance != dwprof_thread_pointer(task) ||
				      BPF_CORE_READ(task, group_leader) != task))
		return sp + distance;
	if (is_from_signal && dwprof_read_user(task, sp, end, sizeof(*end))) {
		sp += distance < DWPROF_MAX_OVERFLOW ? distance : DWPROF_MAX_OVERFLOW;
		reach = DWPROF_MAX_STACK_SIZE;
	} else {
		*end = 0;
		bpf_find_vma((void *)task, sp, dwprof_note_end, end, 0);
		if (*end && *end - sp < distance)
			return 0;
		reach = *end ? DWPROF_MAX_STACK_SIZE : DWPROF_USUAL_STACK_SIZE;
		if (distance < open_bytes)
			*end = sp + distance;
	}
	return dwprof_own_top(task, sp, reach);
}

static __always_inline void dwprof_add_stack(struct dwprof_extents *extents, int index, __u64 start,
					     __u64 top, __u32 open_bytes)
{
	__u64 size = top - start;

	if (size < DWPROF_MAX_STACK_SIZE) {
		extents->live_bytes += size;
	} else {
		extents->has_open_end = 1;
		size = DWPROF_RED_ZONE + open_bytes;
	}
	if (size > extents->bytes_left)
		size = extents->bytes_left;
	extents->starts[index] = start;
	extents->sizes[index] = size;
	extents->bytes_left -= size;
}

struct dwprof_signal_search {
	const void *task;
	const char *actions;
	__u64 blocked;
	__u64 sp;
	__u64 address; /* of the next candidate for the ucontext */
	__u64 step;
	__u64 top; /* of the handler's stack, once found */
};

/* Ends the loop at a signal whose handler asks for the alternate stack, and could be running. */
static long dwprof_check_action(__u32 index, struct dwprof_signal_search *search)
{
	struct k_sigaction___dwprof *action =
		(void *)(search->actions +
			 (__u64)index * bpf_core_type_size(struct k_sigaction___dwprof));
	__u64 flags = index < DWPROF_SIGNAL_COUNT ? BPF_CORE_READ(action, sa.sa_flags) : 0;

	return (flags & DWPROF_SA_ONSTACK) &&
	       ((flags & DWPROF_SA_NODEFER) || (search->blocked >> index % 64 & 1));
}

/* Linux 6.1 allows a program and its callback 512 bytes of stack together, in units of 32. */
static long dwprof_check_ucontext(__u32 index, struct dwprof_signal_search *search)
{
	if (search->step != -DWPROF_CONTEXT_32_ALIGNMENT)
		search->top = dwprof_altstack_top(search->task, search->sp, search->address,
						  DWPROF_UCONTEXT_SP);
	else if (dwprof_interrupted_sp_32(search->task, search->sp, search->address))
		search->top = search->address + DWPROF_CONTEXT_32_SIZE;
	if (search->top)
		return 1;
	search->address += search->step;
	return 0;
}

/*
 * Gives the top of the alternate signal stack if @sp is on it, and moves @sp to where the signal
 * found the thread. With SS_AUTODISARM the kernel forgets that stack while the handler runs.
 */
static __always_inline __u64 dwprof_leave_altstack(struct task_struct___dwprof *task, __u64 *sp,
						   __u32 open_bytes)
{
	__u64 base = BPF_CORE_READ(task, sas_ss_sp), size = BPF_CORE_READ(task, sas_ss_size);
	__u64 reach = dwprof_distance_to_top(task, *sp);
	struct dwprof_signal_search search = {
		.task = task, .sp = *sp, .address = *sp, .step = DWPROF_UCONTEXT_ALIGNMENT
	};

	if (*sp - base < size) {
		search.address = base + size;
		search.step = -search.step;
		reach = DWPROF_MAX_SIGNAL_FRAME;
		if (dwprof_is_32_bit(task, *sp)) {
			search.step = -DWPROF_CONTEXT_32_ALIGNMENT;
			reach *= DWPROF_UCONTEXT_ALIGNMENT / DWPROF_CONTEXT_32_ALIGNMENT;
		}
	} else {
		struct sighand_struct___dwprof *handlers = BPF_CORE_READ(task, sighand);

		search.actions = (const char *)&handlers->action[0];
		search.blocked = BPF_CORE_READ(task, blocked.sig[0]);
		if (size || (!search.blocked && reach < open_bytes) ||
		    bpf_loop(DWPROF_SIGNAL_COUNT + 1, dwprof_check_action, &search, 0) >
			    DWPROF_SIGNAL_COUNT)
			return 0;
		if (reach > DWPROF_MAX_DISARMED_STACK)
			reach = DWPROF_MAX_DISARMED_STACK;
	}
	search.address &= -DWPROF_UCONTEXT_ALIGNMENT;
	bpf_loop(reach / DWPROF_UCONTEXT_ALIGNMENT, dwprof_check_ucontext, &search, 0);
	if (search.top && search.step == -DWPROF_CONTEXT_32_ALIGNMENT)
		*sp = dwprof_interrupted_sp_32(task, *sp, search.address);
	else if (search.top)
		*sp = dwprof_word(task, search.address + DWPROF_UCONTEXT_SP);
	return search.top;
}

/* Go gives every thread an alternate signal stack. That spares most other programs the reads. */
static __always_inline int dwprof_add_go_stacks(struct task_struct___dwprof *task,
						const struct dwprof_registers *registers, __u64 sp,
						__u32 open_bytes, struct dwprof_extents *extents)
{
	struct dwprof_go_stacks go = { 0 };
	__u64 end = 0;

	if (!BPF_CORE_READ(task, sas_ss_size) ||
	    (!dwprof_find_go_stacks(task, dwprof_saved_goroutine(task), sp, &go) &&
	     !dwprof_find_go_stacks(task, dwprof_goroutine_register(registers), sp, &go)))
		return 0;
	if (!go.top)
		go.top = dwprof_find_top(task, sp, 0, open_bytes, &end);
	if (!go.top && end - sp < open_bytes)
		go.top = end;
	if (go.other.start && !go.other.top)
		go.other.top = go.other.start + dwprof_distance_to_top(task, go.other.start);
	dwprof_add_stack(extents, DWPROF_OWN_STACK, sp - DWPROF_RED_ZONE, go.top, open_bytes);
	if (go.waiting_g)
		dwprof_add_stack(extents, DWPROF_SECOND_TO_LAST, go.waiting_g,
				 go.waiting_g + DWPROF_G_SIZE, open_bytes);
	dwprof_forget(extents);
	dwprof_add_stack(extents, DWPROF_LAST_STACK, go.other.start, go.other.top, open_bytes);
	return 1;
}

/*
 * For a stack that is not the thread's own, gives the stack pointer on the one from which it was
 * called, or 0. *@top is the end of its mapping or 0, and becomes its top if that is found.
 */
static __always_inline __u64 dwprof_leave_second_stack(const void *task, __u64 sp, __u64 fp,
						       __u32 reach, __u64 *top)
{
	struct dwprof_way_back search = { .thread = task, .sp = sp, .limit = *top, .fp = fp };

	if (search.limit - sp > DWPROF_MAX_SECOND_STACK)
		search.limit = (sp + DWPROF_MAX_SECOND_STACK) & -DWPROF_STACK_PAGE;
	/* Nothing tells where a fibre's stack ends, but it ends within its mapping. */
	if (*top - sp >= reach)
		*top = 0;
	dwprof_forget(top);
	dwprof_forget_search(&search);
	/* To look at the end of every page that is copied would cost a fibre a quarter more. */
	if (dwprof_find_way_back(&search, reach / 4))
		*top = search.limit;
	dwprof_forget(top);
	dwprof_forget_search(&search);
	return search.found;
}

/* An interrupt can lock the mappings only once, so only the first stack's end is looked up. */
static __always_inline void dwprof_add_called_stacks(struct task_struct___dwprof *task, __u64 sp,
						     __u64 fp, __u32 open_bytes,
						     struct dwprof_extents *extents)
{
	__u64 end = 0, top;

	dwprof_forget(extents);
	top = dwprof_find_top(task, sp, extents->sizes[DWPROF_HANDLER_STACK], open_bytes, &end);
#pragma unroll
	for (int i = DWPROF_OWN_STACK; i < DWPROF_EXTENT_COUNT; i++) {
		/* A program moves to a second stack when its first is nearly full, so that is
		 * large. */
		__u32 reach = i == DWPROF_OWN_STACK ? open_bytes : DWPROF_MAX_SECOND_STACK;

		extents->starts[i] = sp - DWPROF_RED_ZONE;
		sp = top ? 0 : dwprof_leave_second_stack(task, sp, fp, reach, &end);
		dwprof_add_stack(extents, i, extents->starts[i], top ? top : end, open_bytes);
		if (!sp)
			return;
		dwprof_forget(extents);
		fp = dwprof_word(task, sp);
		top = dwprof_own_top(task, sp, DWPROF_LARGE_STACK_SIZE);
		end = 0;
	}
}

/*
 * @extents is all zeros. The stacks share @max_bytes, and the innermost come first. One whose top
 * is not known gets no more than @open_bytes.
 */
static __always_inline void dwprof_find_extents(struct task_struct___dwprof *task,
						const struct dwprof_registers *registers,
						__u32 max_bytes, __u32 open_bytes,
						struct dwprof_extents *extents)
{
	__u64 sp = registers->sp, top;

	extents->bytes_left = DWPROF_RED_ZONE + max_bytes;
	top = dwprof_leave_altstack(task, &sp, open_bytes);
	if (top)
		dwprof_add_stack(extents, DWPROF_HANDLER_STACK, registers->sp - DWPROF_RED_ZONE,
				 top, open_bytes);
	if (!dwprof_add_go_stacks(task, registers, sp, open_bytes, extents))
		dwprof_add_called_stacks(task, sp, registers->fp, open_bytes, extents);
	if (extents->has_open_end)
		extents->live_bytes = 0;
}

static __always_inline void dwprof_limit_extents(struct dwprof_extents *extents, __u32 max_bytes)
{
	dwprof_forget(extents);
#pragma unroll
	for (int i = 0; i < DWPROF_EXTENT_COUNT; i++) {
		if (extents->sizes[i] > max_bytes)
			extents->sizes[i] = max_bytes;
	}
}
