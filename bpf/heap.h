/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * How blocks of the heap are sampled, whether the choice is made in the process (preload/) or by
 * probes on its allocator (heap.bpf.h).
 *
 * A block that is chosen gets an id, which no other live block of its process has. Its sample has
 * that as the payload, and a struct heap_free with the same id follows when the block is freed.
 */
#pragma once

#include <linux/types.h>

#define HEAP_UNWATCHED 0  /* the id of a block whose free will not be told */
#define HEAP_BYPASSED 1	  /* is "freed" by a process whose own malloc hides the preloaded one */
#define HEAP_DEEP_BOUND 2 /* is "freed" by one that opens a library with RTLD_DEEPBIND */
#define HEAP_FIRST_ID 3

#define HEAP_MAX_INTERVAL (1ULL << 30)

/* The interval is the bytes so far over this, so a short run gets about so many samples. */
#define HEAP_FIRST_SAMPLES 512

/* The bounds of the mean number of bytes from one sample to the next. */
struct heap_intervals {
	__u64 least;
	__u64 most;
};

struct heap_free {
	__u64 time_ns;
	__u64 id;
	__u32 pid;
	__u32 tid;
};

/* The name of the file in memory that holds the preloaded library. */
#define HEAP_PRELOAD_NAME "dwprof-heap"
#define HEAP_PRELOAD_PATH "/memfd:" HEAP_PRELOAD_NAME

/* dwprof writes this over the library's variable preload_settings. */
struct heap_preload_settings {
	struct heap_intervals intervals;
	__u64 device; /* of that file */
	__u64 inode;
	__s32 fd;		/* at which the targets inherit it */
	char path[28];		/* of that descriptor, as LD_PRELOAD has it */
	char recorder_path[48]; /* of dwprof's own descriptor */
};

/* @sampled_bytes is the sum of the weights so far. */
static inline __u64 heap_interval(__u64 sampled_bytes, __u64 least, __u64 most)
{
	const __u64 interval = sampled_bytes / HEAP_FIRST_SAMPLES;

	if (interval < least)
		return least;
	return interval < most ? interval : most;
}

/*
 * The bytes that a block of @size stands for, or 0 if it is not chosen.
 *
 * One as large as the interval is always chosen, and stands for itself. A smaller one is chosen
 * with the probability size / interval, and stands for the interval. Either way its expected weight
 * is its size, whatever came before it, so no pattern of allocations can bias a total.
 */
static inline __u64 heap_weigh(__u64 size, __u64 interval, __u32 random)
{
	if (random * interval >> 32 >= size)
		return 0;
	return size > interval ? size : interval;
}
