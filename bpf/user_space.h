/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* For code that user space shares with BPF programs: what job.bpf.h gives to those. */
#pragma once

#include "bpf/stacks.h"
#include "bpf/walker.h"

DWPROF_INLINE void dwprof_read(const struct dwprof_thread *thread, __u64 address, void *to,
			       __u32 size)
{
	thread->read(thread, address, to, size);
}

#define DWPROF_OPAQUE(variable) ((void)0)
#define dwprof_anchor(pointer) (pointer)
#define DWPROF_SHARED DWPROF_SHARED_HEAD

// NOLINTBEGIN(bugprone-macro-parentheses)
#define DWPROF_STEP(name, type, state) \
	static int name(const struct dwprof_thread *thread, __u32 index, type *state)
// NOLINTEND(bugprone-macro-parentheses)

#define DWPROF_REPEAT(thread, name, state, count, most)                                      \
	for (__u32 round = 0, count_ = (count); round < count_ && round < (most); round++) { \
		if (name(thread, round, state))                                              \
			break;                                                               \
	}
