#include "preload/threads.h"

/* A thread has one of the slots whose numbers differ from its home's in the low bits alone. */
#define CHOICES 8

struct thread threads[1 << THREADS_BITS];

/*
 * Nothing tells of a thread's end. So if all are owned, it takes its home from one that has most
 * likely ended. Should two share a slot after all, a nested call may be counted twice.
 */
struct thread *threads_claim(uintptr_t pointer, size_t home)
{
	for (size_t i = 0; i < CHOICES; i++) {
		struct thread *slot = &threads[home ^ i];
		uintptr_t owner = slot->owner;

		if (owner == pointer ||
		    (!owner && atomic_compare_exchange_strong(&slot->owner, &owner, pointer)))
			return slot;
	}
	threads[home].owner = pointer;
	return &threads[home];
}
