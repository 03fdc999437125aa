#include "preload/threads.h"

/* A thread has one of the slots whose numbers differ from its home's in the low bits alone. */
#define CHOICES 8

struct thread threads[1 << THREADS_BITS];

/* A system call might be one that the program's sandbox forbids. */
static uint64_t read_cycles(void)
{
#ifdef __aarch64__
	uint64_t cycles;

	__asm__ volatile("mrs %0, cntvct_el0" : "=r"(cycles));
	return cycles;
#else
	return __builtin_ia32_rdtsc();
#endif
}

/* Close seeds would give related numbers, so this mixes them with the finaliser of SplitMix64. */
void threads_seed(struct thread *self)
{
	uint64_t seed = read_cycles() ^ threads_pointer() << 16;

	seed = (seed ^ seed >> 30) * 0xbf58476d1ce4e5b9U;
	seed = (seed ^ seed >> 27) * 0x94d049bb133111ebU;
	self->random = seed ^ seed >> 31;
}

static struct thread *take(struct thread *slot, uintptr_t pointer)
{
	slot->owner = pointer;
	threads_seed(slot);
	return slot;
}

/*
 * Nothing tells of a thread's end. So if all are owned, it takes its home from one that has most
 * likely ended. Should two share a slot after all, a nested call may be counted twice.
 */
struct thread *threads_claim(uintptr_t pointer, size_t home)
{
	for (size_t i = 0; i < CHOICES; i++) {
		struct thread *slot = &threads[home ^ i];
		uintptr_t owner = slot->owner;

		if (owner == pointer)
			return slot;
		if (!owner && atomic_compare_exchange_strong(&slot->owner, &owner, pointer))
			return take(slot, pointer);
	}
	return take(&threads[home], pointer);
}
