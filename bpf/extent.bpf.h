/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Works out which of a thread's memory is its live stack. */
#pragma once

#ifdef __TARGET_ARCH_arm64
#include "arm64.bpf.h"
#else
#include "x86_64.bpf.h"
#endif

/* A candidate for the top that is further above the stack pointer belongs to another stack. */
#define DWPROF_MAX_STACK_SIZE (1 << 30)

struct dwprof_extent {
	__u64 start;
	__u32 size;	  /* to be copied */
	__u32 live_bytes; /* to the top of the stack; 0 if that is not known */
};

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

static __always_inline struct dwprof_extent
dwprof_find_extent(struct task_struct___dwprof *task, const struct dwprof_registers *registers,
		   __u32 max_bytes)
{
	struct dwprof_extent extent = { .start = registers->sp - DWPROF_RED_ZONE,
					.size = DWPROF_RED_ZONE + max_bytes };
	__u64 distance = dwprof_distance_to_top(task, registers->sp);

	if (distance < DWPROF_MAX_STACK_SIZE)
		extent.live_bytes = DWPROF_RED_ZONE + distance;
	if (distance < max_bytes)
		extent.size = extent.live_bytes;
	return extent;
}
