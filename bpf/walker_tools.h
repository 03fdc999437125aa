/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * What a walker is written with: dwprof_read(), the loops of job.bpf.h, and the macros below. With
 * these alone, the same code also runs in user space, for a thread that stands still.
 */
#pragma once

#ifdef __bpf__
#include "extent.bpf.h"
#else
#include "user_space.h"
#endif

#include "stacks.h"
#include "walker.h"

#ifdef __bpf__
#ifdef DWPROF_RUNTIMES
#define walker_mask (~0U)
#else
const volatile __u32 walker_mask SEC(WALKER_MASK_SECTION);
#endif
#endif

/* No more than this is read of any struct. A member at its end is read as a whole word. */
#define WALKER_MAX_STRUCT 512
#define WALKER_STRUCT_WORDS (WALKER_MAX_STRUCT / sizeof(__u64) + 1)

/*
 * These are for functions with the arguments thread and walk. The walk has the offsets of its
 * runtime's members in build.layout, and room to read into: __u64 word, words[WALKER_STRUCT_WORDS].
 */
#define WALKER_OFFSET(member) (walk->build.layout.member)
#define WALKER_READ(address, into) dwprof_read(thread, address, &walk->into, sizeof(walk->into))
#define WALKER_WORD(address) (WALKER_READ(address, word), walk->word)
#define WALKER_READ_STRUCT(address, size) \
	dwprof_read(thread, address, walk->words, (__u64)(size) % WALKER_MAX_STRUCT)

/* A member of the last struct read. One that is smaller than a word has others in its high bits. */
#define WALKER_MEMBER(member) walker_word_at(walk->words, WALKER_OFFSET(member) % WALKER_MAX_STRUCT)

DWPROF_INLINE __u64 walker_word_at(const __u64 *words, __u64 offset)
{
#ifdef __bpf__
	/* The kernel allows any alignment, but the compiler would copy byte by byte. */
	return *(const __u64 *)(dwprof_anchor(words) + offset);
#else
	__u64 word;

	__builtin_memcpy(&word, (const char *)words + offset, sizeof(word));
	return word;
#endif
}
