/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Finds the line of a call. An instruction sequence has a table of lines, and an index with a bit
 * for each word at which an entry begins. The count of the bits up to a word is its entry's number.
 *
 * The index is private to iseq.c. It has that count for each of the first words, and then blocks.
 */
#pragma once

#include "runtimes/ruby/objects.bpf.h"

#define RUBY_DIRECT_WORDS 54
#define RUBY_DIRECT_COUNTS_PER_WORD 9
#define RUBY_DIRECT_COUNT_BITS 7

#define RUBY_BLOCK_BITS 512
#define RUBY_BLOCK_COUNT_BITS 9

struct ruby_index_block {
	__u64 count_before;  /* in its low half */
	__u64 counts_within; /* before each word of bits but the first */
	__u64 bits[RUBY_BLOCK_BITS / 64];
};

DWPROF_INLINE __u64 ruby_count_bits(__u64 bits)
{
	bits -= bits >> 1 & 0x5555555555555555;
	bits = (bits & 0x3333333333333333) + (bits >> 2 & 0x3333333333333333);
	return ((bits + (bits >> 4)) & 0x0f0f0f0f0f0f0f0f) * 0x0101010101010101 >> 56;
}

/* The count at @index, of those of @width bits that @counts holds. */
DWPROF_INLINE __u64 ruby_unpack(__u64 counts, __u64 index, __u64 width)
{
	return counts >> index * width % 64 & ((1 << width) - 1);
}

DWPROF_INLINE __u64 ruby_count_entries(const struct dwprof_thread *thread, struct ruby_walk *walk,
				       __u64 index, __u64 position)
{
	const __u64 blocks =
		index + RUBY_DIRECT_WORDS / RUBY_DIRECT_COUNTS_PER_WORD * sizeof(__u64);
	const struct ruby_index_block *block = (const void *)walk->words;
	const __u64 bit = position - RUBY_DIRECT_WORDS, word = bit % RUBY_BLOCK_BITS / 64;

	if (position < RUBY_DIRECT_WORDS)
		return ruby_unpack(
			WALKER_WORD(index + position / RUBY_DIRECT_COUNTS_PER_WORD * sizeof(__u64)),
			position % RUBY_DIRECT_COUNTS_PER_WORD, RUBY_DIRECT_COUNT_BITS);
	WALKER_READ_STRUCT(blocks + bit / RUBY_BLOCK_BITS * sizeof(*block), sizeof(*block));
	return (__u32)block->count_before + ruby_count_bits(block->bits[word] << (63 - bit % 64)) +
	       (word ? ruby_unpack(block->counts_within, word - 1, RUBY_BLOCK_COUNT_BITS) : 0);
}

/* The pc is past its instruction. Compiled code leaves it unset until it makes a call. */
DWPROF_SHARED(ruby_find_line, struct ruby_walk, walk, slot)
{
	const struct ruby_seen_function *function =
		dwprof_anchor(&walk->functions[slot % RUBY_SLOTS]);
	const __u64 position = (walk->pc - function->code) / sizeof(__u64) - 1;
	__u64 entry = 0;

	if (position >= function->words)
		return function->first_line;
	if (function->line_count > 1)
		entry = ruby_count_entries(thread, walk, function->line_index, position) - 1;
	if (entry >= function->line_count)
		return function->first_line;
	return WALKER_WORD(function->lines + entry * WALKER_OFFSET(line_size));
}
