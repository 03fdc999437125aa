/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What the programs that follow calls are told of each site, and what they count. */
#pragma once

#include <linux/types.h>

/* What a hit means. One instruction can have several of these roles. */
enum call_role {
	CALL_BEGINS = 1 << 0,  /* it is a function's first */
	CALL_REPEATS = 1 << 1, /* it jumps back to that, which then begins no new call */
	CALL_RETURNS = 1 << 2,
	CALL_RESUMES = 1 << 3, /* it follows a call of the function, in a caller */
	CALL_FREES = 1 << 4,   /* it is the first of a function such as free() */

	/* The preloaded library calls it with an id, and with a weight unless that is freed. */
	CALL_TELLS = 1 << 5,
};

/* What a site's arguments are. One that does not apply is 0. */
enum call_argument {
	CALL_STACK_POINTER, /* as it is at the function's first instruction */
	CALL_RETURN_ADDRESS,
	CALL_GOROUTINE, /* in a Go program, its g */
	CALL_RESULT,

	CALL_BLOCK, /* to be freed or resized */
	CALL_COUNT, /* the new block has CALL_COUNT * CALL_SIZE bytes */
	CALL_SIZE,
	CALL_BLOCK_PLACE, /* where the new block's address goes, if the result is an error's code */
};

struct call_counters {
	/*
	 * Calls that have not been seen to return: timed ones, an allocator's, and of the latter...
	 */
	__u64 timing;
	__u64 allocating;
	__u64 resizing; /* ...those that were given a sampled block */

	__u64 lost_frees;
	__u64 watched_blocks; /* those in the map "heap_blocks" */
	__u64 sampled_bytes;
};

/* The key of that map. Its value is the block's id. */
struct call_block {
	__u64 pid;
	__u64 address;
};
