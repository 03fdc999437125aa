/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Finds the execution context that a native thread is running: the one whose innermost tag is on
 * its stack. That also holds for a fibre, and for a Ruby thread that moves among native ones.
 */
#pragma once

#include "runtimes/ruby/objects.bpf.h"

#define RUBY_MAX_SEARCH_STEPS 8192

/* Fills in the head if @context is the one. A thread that a fork has ended keeps only its tag. */
DWPROF_SHARED(ruby_try_context, struct ruby_walk, walk, context)
{
	__u64 size;

	WALKER_READ_STRUCT(context, WALKER_OFFSET(context_end));
	walk->vm_stack = WALKER_MEMBER(context_stack);
	size = WALKER_MEMBER(context_stack_words) * sizeof(__u64);
	walk->head = (struct ruby_head){ context, WALKER_MEMBER(context_frame),
					 walk->vm_stack + size, WALKER_MEMBER(context_tag), 0 };
	return walk->head.tag - walk->stack_start < walk->stack_size &&
	       walk->head.first_frame - walk->vm_stack < size;
}

/* Leaves it in the walk's words. A thread begins with its link to the next. */
DWPROF_INLINE int ruby_is_thread(const struct dwprof_thread *thread, struct ruby_walk *walk,
				 __u64 address)
{
	WALKER_READ_STRUCT(address, WALKER_OFFSET(thread_end));
	return WALKER_MEMBER(thread_vm) == walk->vm;
}

/* Both lists are rings. That of a ractor's threads has its head in the ractor. */
DWPROF_STEP(ruby_search, struct ruby_walk, walk)
{
	const __u64 node = walk->node;
	__u64 link;

	if (!node)
		return 1;
	if (ruby_is_thread(thread, walk, node)) {
		walk->node = walk->words[0];
		if (!ruby_try_context(thread, walk, WALKER_MEMBER(thread_context)))
			return 0;
		walk->own_thread = node;
		return 1;
	}
	if (!walk->ractor_threads)
		walk->ractor_threads = node - walk->ractor;
	link = WALKER_WORD(walk->ractor + walk->ractor_link);
	if (!link || link == walk->vm + WALKER_OFFSET(vm_ractors))
		return 1;
	walk->ractor = link - walk->ractor_link;
	walk->node = WALKER_WORD(walk->ractor + walk->ractor_threads);
	return 0;
}

/* Returns whether there is one. The head then describes it. */
DWPROF_INLINE int ruby_find_context(const struct dwprof_thread *thread, struct ruby_walk *walk,
				    __u64 thread_pointer)
{
	__u64 *guess = &walk->thread_by_pointer[ruby_slot_of(thread_pointer)];

	if (*guess && ruby_is_thread(thread, walk, *guess) &&
	    ruby_try_context(thread, walk, WALKER_MEMBER(thread_context)))
		return 1;
	WALKER_READ_STRUCT(walk->vm, WALKER_OFFSET(vm_main_thread) + sizeof(__u64));
	walk->node = WALKER_MEMBER(vm_main_thread);
	walk->ractor = WALKER_MEMBER(vm_main_ractor);
	walk->ractor_link = WALKER_MEMBER(vm_ractors) - walk->ractor;
	walk->ractor_threads = walk->own_thread = 0;
	DWPROF_REPEAT(thread, ruby_search, walk, RUBY_MAX_SEARCH_STEPS, RUBY_MAX_SEARCH_STEPS);
	*guess = walk->own_thread;
	return walk->own_thread != 0;
}
