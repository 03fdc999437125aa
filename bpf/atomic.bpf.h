/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Locks and exchanges, made of the one atomic instruction that Linux 5.10 has: an addition that
 * gives no result. On arm64 it is no barrier either, so each of these relies only on the order of
 * the accesses to one word.
 */
#pragma once

#include "kernel.bpf.h"

/* In assembly, since a new clang makes a newer instruction of __sync_fetch_and_add(). */
static __always_inline void dwprof_add(__u64 *word, __u64 amount)
{
	asm volatile("lock *(u64 *)(%0 + 0) += %1" : : "r"(word), "r"(amount) : "memory");
}

static __always_inline __u64 dwprof_load(const __u64 *word)
{
	return *(const volatile __u64 *)word;
}

static __always_inline void dwprof_unlock(__u64 *lock)
{
	dwprof_add(lock, -1);
}

/* Two that try at the same moment may both fail. */
static __always_inline int dwprof_try_lock(__u64 *lock)
{
	dwprof_add(lock, 1);
	if (dwprof_load(lock) == 1)
		return 1;
	dwprof_unlock(lock);
	return 0;
}

/* A word that is exchanged has its lock in the four highest bits, and its value below them. */
#define DWPROF_WORD_LOCK (1ULL << 60)
#define DWPROF_ANY_VALUE DWPROF_WORD_LOCK

/* The lock is held for three instructions, so these run out only if its holder is interrupted. */
#define DWPROF_EXCHANGE_TRIES 16

static __always_inline __u64 dwprof_value_of(const __u64 *word)
{
	return dwprof_load(word) % DWPROF_WORD_LOCK;
}

/*
 * Sets *@word to @value if it is @expected, which may be DWPROF_ANY_VALUE. Returns what it was, or
 * DWPROF_ANY_VALUE if it stayed locked.
 */
static __always_inline __u64 dwprof_exchange_if(__u64 *word, __u64 expected, __u64 value)
{
#pragma nounroll
	for (int i = 0; i < DWPROF_EXCHANGE_TRIES; i++) {
		__u64 old;

		dwprof_add(word, DWPROF_WORD_LOCK);
		old = dwprof_load(word) - DWPROF_WORD_LOCK;
		if (old < DWPROF_WORD_LOCK) {
			if (expected != DWPROF_ANY_VALUE && expected != old)
				value = old;
			dwprof_add(word, value - old - DWPROF_WORD_LOCK);
			return old;
		}
		dwprof_add(word, -DWPROF_WORD_LOCK);
	}
	return DWPROF_ANY_VALUE;
}
