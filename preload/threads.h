/*
 * What the library keeps for each thread. It is found by the thread pointer, since bionic's loader
 * refuses thread-local variables before Android 10.
 */
#pragma once

#include <stdatomic.h>

#include "preload/preload.h"

#define THREADS_BITS 12

struct thread {
	_Alignas(PRELOAD_CACHE_LINE) atomic_uintptr_t owner; /* its thread pointer, or 0 */
	uint64_t random;
	const void *latest; /* the block that an allocator has returned since one was last called */
	bool is_muted;	    /* it allocates for this library's sake */
};

extern HIDDEN struct thread threads[1 << THREADS_BITS];

/* Gives the calling thread new random numbers. */
void threads_seed(struct thread *self);

/* Finds or takes a slot for a thread that does not own the one at @home. */
COLD struct thread *threads_claim(uintptr_t pointer, size_t home);

static inline uintptr_t threads_pointer(void)
{
	uintptr_t pointer;

#ifdef __aarch64__
	__asm__("mrs %0, tpidr_el0" : "=r"(pointer));
#else
	__asm__("mov %%fs:0, %0" : "=r"(pointer));
#endif
	return pointer;
}

static inline struct thread *threads_self(void)
{
	const uintptr_t pointer = threads_pointer();
	const size_t home = preload_hash(pointer) >> (32 - THREADS_BITS);

	if (RARELY(atomic_load_explicit(&threads[home].owner, memory_order_relaxed) != pointer))
		return threads_claim(pointer, home);
	return &threads[home];
}
