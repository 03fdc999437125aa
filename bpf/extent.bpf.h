/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Works out which of a thread's memory is its live stack, which may be in several places. */
#pragma once

#include "job.bpf.h"
#include "mappings.bpf.h"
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

/* Enough for that, and for the frame of a 32-bit thread. */
#define DWPROF_MAX_SIGNAL_PLACES 8192

/* From asm-generic/signal-defs.h. */
#define DWPROF_SIGNAL_COUNT 64
#define DWPROF_SA_ONSTACK 0x08000000
#define DWPROF_SA_NODEFER 0x40000000

DWPROF_INLINE void dwprof_read(const struct dwprof_thread *thread, __u64 address, void *to,
			       __u32 size)
{
	dwprof_read_user(thread, address, to, size);
}

/*
 * The main thread's stack starts at mm->start_stack. The C libraries put another thread's control
 * block, which its thread pointer points to, just above its stack. The nearer one is the top.
 */
static __always_inline __u64 dwprof_distance_to_top(const struct dwprof_thread *thread,
						    __u64 stack_pointer)
{
	__u64 to_main = thread->job->now.main_stack - stack_pointer;
	__u64 to_thread = thread->job->now.thread_pointer - stack_pointer;

	return to_main < to_thread ? to_main : to_thread;
}

struct dwprof_block_search {
	__u64 thread_pointer;
	__u64 start; /* of the block, once found */
};

DWPROF_STEP(dwprof_check_block, struct dwprof_block_search, search)
{
	struct {
		__u64 start, size;
	} block;

	dwprof_read(thread,
		    search->thread_pointer + DWPROF_CONTROL_BLOCK_OFFSET + index * sizeof(__u64),
		    &block, sizeof(block));
	if (!block.start || (block.start | block.size) % DWPROF_PAGE_SIZE ||
	    block.start > search->thread_pointer ||
	    block.start + block.size - search->thread_pointer > DWPROF_MAX_ABOVE_STACK)
		return 0;
	search->start = block.start;
	return 1;
}

/*
 * The lowest address of the thread's own stack, as far as the C library tells. The kernel merges
 * adjacent mappings, so a fibre can share one with a control block far above it.
 *
 * A control block has the start and the size of its thread's memory, side by side, at an offset
 * that each release chooses. That of a main thread has none, and no stack below it.
 */
DWPROF_FUNCTION(dwprof_thread_stack_start)
{
	const __u32 words = DWPROF_CONTROL_BLOCK_SIZE / sizeof(__u64);
	struct dwprof_block_search *search = dwprof_spare(thread);
	struct task_struct___dwprof *task = thread->task;

	if (!(BPF_CORE_READ(task, flags) & DWPROF_PF_FORKNOEXEC))
		return -1;
	*search = (struct dwprof_block_search){ .thread_pointer = thread->job->now.thread_pointer };
	DWPROF_REPEAT(thread, dwprof_check_block, search, words, words);
	if (search->start)
		return search->start;
	return BPF_CORE_READ(task, group_leader) != task ? 0 : -1;
}

/* Gives the top of the thread's own stack, or 0 if @sp is not on it or is @reach below that. */
static __always_inline __u64 dwprof_own_top(const struct dwprof_thread *thread, __u64 sp,
					    __u64 reach)
{
	__u64 distance = dwprof_distance_to_top(thread, sp);

	if (distance >= reach)
		return 0;
	if (sp + distance != thread->job->now.thread_pointer)
		return sp + distance;
	return sp >= dwprof_thread_stack_start(thread) ? sp + distance : 0;
}

/*
 * Gives the top of the thread's own stack if the extents' sp is on it. Otherwise gives 0, and sets
 * their end. To find that takes a search, so it is done only when the thread's own top is further
 * away than a fibre's copy would go.
 *
 * If a signal found sp where there is no memory, the stack that has overflowed is just above it.
 */
DWPROF_FUNCTION(dwprof_find_top)
{
	struct dwprof_extents *extents = &thread->job->now.extents;
	struct task_struct___dwprof *task = thread->task;
	__u64 sp = extents->sp, distance = dwprof_distance_to_top(thread, sp), reach;

	extents->end = 0;
	/* A main thread's control block lies among other mappings, such as second stacks. */
	if (distance < extents->open_bytes && (sp + distance != thread->job->now.thread_pointer ||
					       BPF_CORE_READ(task, group_leader) != task))
		return sp + distance;
	if (extents->is_from_signal && dwprof_read_user(thread, sp, &reach, sizeof(reach))) {
		sp += distance < DWPROF_MAX_OVERFLOW ? distance : DWPROF_MAX_OVERFLOW;
		reach = DWPROF_MAX_STACK_SIZE;
	} else {
		extents->end = dwprof_mapping_end(task, sp);
		if (extents->end && extents->end - sp < distance)
			return 0;
		reach = extents->end ? DWPROF_MAX_STACK_SIZE : DWPROF_USUAL_STACK_SIZE;
		if (distance < extents->open_bytes)
			extents->end = sp + distance;
	}
	return dwprof_own_top(thread, sp, reach);
}

/* @top is 0 if it is not known. */
static __always_inline void dwprof_add_stack(struct dwprof_extents *extents, __u32 index,
					     __u64 start, __u64 top)
{
	__u64 size = top - start;

	if (size < DWPROF_MAX_STACK_SIZE) {
		extents->live_bytes += size;
	} else {
		extents->has_open_end = 1;
		size = DWPROF_RED_ZONE + extents->open_bytes;
	}
	if (size > extents->bytes_left)
		size = extents->bytes_left;
	extents->each[index % DWPROF_EXTENT_COUNT] = (struct dwprof_extent){ start, size };
	extents->bytes_left -= size;
}

struct dwprof_signal_search {
	const char *actions;
	__u64 blocked;
	__u64 has_handler; /* that asks for the alternate stack, and could be running */
	__u64 address;	   /* of the next candidate for the ucontext */
	__u64 step;
	__u64 top; /* of the handler's stack, once found */
	__u64 interrupted_sp;
};

DWPROF_STEP(dwprof_check_action, struct dwprof_signal_search, search)
{
	struct k_sigaction___dwprof *action =
		(void *)(search->actions +
			 (__u64)index * bpf_core_type_size(struct k_sigaction___dwprof));
	__u64 flags = BPF_CORE_READ(action, sa.sa_flags);

	if (!(flags & DWPROF_SA_ONSTACK) ||
	    !((flags & DWPROF_SA_NODEFER) || (search->blocked >> index % 64 & 1)))
		return 0;
	search->has_handler = 1;
	return 1;
}

DWPROF_STEP(dwprof_check_ucontext, struct dwprof_signal_search, search)
{
	const __u64 sp = thread->job->registers.sp, address = search->address;

	search->address += search->step;
	if (search->step == -DWPROF_CONTEXT_32_ALIGNMENT) {
		search->interrupted_sp = dwprof_interrupted_sp_32(thread, sp, address);
		if (!search->interrupted_sp)
			return 0;
		search->top = address + DWPROF_CONTEXT_32_SIZE;
		return 1;
	}
	search->top = dwprof_altstack_top(thread, sp, address, DWPROF_UCONTEXT_SP);
	if (!search->top)
		return 0;
	search->interrupted_sp = dwprof_word(thread, address + DWPROF_UCONTEXT_SP);
	return 1;
}

/*
 * Begins a search for the frame of a signal, and gives the number of places to look at. With
 * SS_AUTODISARM the kernel forgets the alternate stack while the handler runs.
 */
DWPROF_FUNCTION(dwprof_begin_signal_search)
{
	struct dwprof_signal_search *search = dwprof_spare(thread);
	struct task_struct___dwprof *task = thread->task;
	const __u64 base = BPF_CORE_READ(task, sas_ss_sp), size = BPF_CORE_READ(task, sas_ss_size);
	const __u64 sp = thread->job->registers.sp, reach = dwprof_distance_to_top(thread, sp);
	struct sighand_struct___dwprof *handlers = BPF_CORE_READ(task, sighand);

	if (sp - base < size) {
		const __u64 step = dwprof_is_32_bit(thread->job) ? DWPROF_CONTEXT_32_ALIGNMENT
								 : DWPROF_UCONTEXT_ALIGNMENT;

		*search = (struct dwprof_signal_search){ .address = base + size, .step = -step };
		return DWPROF_MAX_SIGNAL_FRAME / step;
	}
	*search = (struct dwprof_signal_search){ .address = sp, .step = DWPROF_UCONTEXT_ALIGNMENT };
	search->actions = (const char *)&handlers->action[0];
	search->blocked = BPF_CORE_READ(task, blocked.sig[0]);
	if (size || (!search->blocked && reach < thread->job->now.extents.open_bytes))
		return 0;
	DWPROF_REPEAT(thread, dwprof_check_action, search, DWPROF_SIGNAL_COUNT,
		      DWPROF_SIGNAL_COUNT);
	if (!search->has_handler)
		return 0;
	return (reach < DWPROF_MAX_DISARMED_STACK ? reach : DWPROF_MAX_DISARMED_STACK) /
	       DWPROF_UCONTEXT_ALIGNMENT;
}

/* If the thread is on an alternate signal stack, adds that and moves on to where it was before. */
DWPROF_FUNCTION(dwprof_leave_altstack)
{
	const __u64 places = dwprof_begin_signal_search(thread);
	struct dwprof_extents *extents = &thread->job->now.extents;
	struct dwprof_signal_search *search = dwprof_spare(thread);

	search->address &= -DWPROF_UCONTEXT_ALIGNMENT;
	DWPROF_REPEAT(thread, dwprof_check_ucontext, search, places, DWPROF_MAX_SIGNAL_PLACES);
	if (!search->top)
		return 0;
	dwprof_add_stack(extents, DWPROF_HANDLER_STACK, extents->sp - DWPROF_RED_ZONE, search->top);
	extents->sp = search->interrupted_sp;
	return 0;
}

DWPROF_SHARED(dwprof_try_goroutine, struct dwprof_go_stacks, go, address)
{
	return dwprof_find_go_stacks(thread, address, thread->job->now.extents.sp, go);
}

/* Go gives every thread an alternate signal stack. That spares most other programs the reads. */
DWPROF_FUNCTION(dwprof_look_for_go)
{
	struct dwprof_go_stacks *go = dwprof_spare(thread);
	struct task_struct___dwprof *task = thread->task;

	*go = (struct dwprof_go_stacks){ 0 };
	return BPF_CORE_READ(task, sas_ss_size) &&
	       (dwprof_try_goroutine(thread, go, dwprof_saved_goroutine(thread)) ||
		dwprof_try_goroutine(thread, go,
				     dwprof_goroutine_register(&thread->job->registers)));
}

DWPROF_FUNCTION(dwprof_add_go_stacks)
{
	struct dwprof_extents *extents = &thread->job->now.extents;
	struct dwprof_go_stacks go = *(struct dwprof_go_stacks *)dwprof_spare(thread);

	if (!go.top)
		go.top = dwprof_find_top(thread);
	if (!go.top && extents->end - extents->sp < extents->open_bytes)
		go.top = extents->end;
	if (go.other.start && !go.other.top)
		go.other.top = go.other.start + dwprof_distance_to_top(thread, go.other.start);
	dwprof_forget(&go);
	dwprof_add_stack(extents, DWPROF_OWN_STACK, extents->sp - DWPROF_RED_ZONE, go.top);
	if (go.waiting_g)
		dwprof_add_stack(extents, DWPROF_SECOND_TO_LAST, go.waiting_g,
				 go.waiting_g + DWPROF_G_SIZE);
	dwprof_add_stack(extents, DWPROF_LAST_STACK, go.other.start, go.other.top);
	return 0;
}

/*
 * For a stack that is not the thread's own, gives the stack pointer on the one from which it was
 * called, or 0. The extents' end becomes its top if that is found.
 */
DWPROF_FUNCTION(dwprof_leave_second_stack)
{
	struct dwprof_extents *extents = &thread->job->now.extents;
	struct dwprof_way_back *search = dwprof_spare(thread);
	const __u64 sp = extents->sp;

	*search = (struct dwprof_way_back){ .sp = sp, .limit = extents->end, .fp = extents->fp };
	if (search->limit - sp > DWPROF_MAX_SECOND_STACK)
		search->limit = (sp + DWPROF_MAX_SECOND_STACK) & -DWPROF_STACK_PAGE;
	/* Nothing tells where a fibre's stack ends, but it ends within its mapping. */
	if (extents->end - sp >= extents->reach)
		extents->end = 0;
	/* To look at the end of every page that is copied would cost a fibre a quarter more. */
	if (dwprof_find_way_back(thread, search, extents->reach / 4))
		extents->end = search->limit;
	return search->found;
}

/* Adds the stack that the extents are at, and moves on to the one from which it was called. */
DWPROF_STEP(dwprof_add_called_stack, void, unused)
{
	struct dwprof_extents *extents = &thread->job->now.extents;
	const __u64 sp = extents->top ? 0 : dwprof_leave_second_stack(thread);

	dwprof_add_stack(extents, DWPROF_OWN_STACK + index, extents->sp - DWPROF_RED_ZONE,
			 extents->top ?: extents->end);
	if (!sp)
		return 1;
	extents->sp = sp;
	extents->fp = dwprof_word(thread, sp);
	extents->top = dwprof_own_top(thread, sp, DWPROF_LARGE_STACK_SIZE);
	extents->end = 0;
	/* A program moves to a second stack when its first is nearly full, so that is large. */
	extents->reach = DWPROF_MAX_SECOND_STACK;
	return 0;
}

static __always_inline void dwprof_add_called_stacks(const struct dwprof_thread *thread)
{
	const __u32 most = DWPROF_EXTENT_COUNT - DWPROF_OWN_STACK;
	struct dwprof_extents *extents = &thread->job->now.extents;

	extents->is_from_signal = extents->each[DWPROF_HANDLER_STACK].size;
	extents->reach = extents->open_bytes;
	extents->top = dwprof_find_top(thread);
	DWPROF_REPEAT(thread, dwprof_add_called_stack, 0, most, most);
}

/*
 * The extents have their two limits, and are otherwise zeros. The stacks share the bytes that are
 * left, and the innermost come first.
 */
DWPROF_FUNCTION(dwprof_find_extents)
{
	struct dwprof_progress *now = &thread->job->now;
	struct dwprof_extents *extents = &now->extents;
	struct task_struct___dwprof *task = thread->task;

	now->thread_pointer = dwprof_thread_pointer(task);
	now->main_stack = BPF_CORE_READ(task, mm, start_stack);
	extents->sp = thread->job->registers.sp;
	extents->fp = thread->job->registers.fp;
	dwprof_leave_altstack(thread);
	if (dwprof_look_for_go(thread))
		dwprof_add_go_stacks(thread);
	else
		dwprof_add_called_stacks(thread);
	if (extents->has_open_end)
		extents->live_bytes = 0;
	if (extents->bytes_left)
		now->is_shortened = 0;
		/* A stack that is cut in any case leaves the ring's room to those that may be
		 * whole. */
#pragma unroll
	for (int i = 0; i < DWPROF_EXTENT_COUNT; i++) {
		if (now->is_shortened && extents->each[i].size > extents->open_bytes)
			extents->each[i].size = extents->open_bytes;
	}
	return 0;
}
