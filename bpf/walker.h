/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * What user space shares with the walkers. A walker is a runtime's own BPF code, which adds to each
 * sample the calls that the runtime keeps outside the native stack. It is known by the number of
 * its runtime's language. walkers.bpf.h says how to write one.
 *
 * Another tool's BPF object keeps the walkers that it was built with, whichever libdwprof it meets.
 * So once a walker has been released, its layout and its result may only grow, and never move.
 */
#pragma once

#ifndef __VMLINUX_H__
#include <linux/types.h>
#endif

#define WALKER_MAX_PROCESSES 4096
#define WALKER_MAP_NAME "dwprof_runtimes"
#define WALKER_MASK_SECTION ".rodata.walkers"

#define WALKER_MEMORY_SIZE (128 << 10)

/* For all the walkers of a sample together. A section that would go beyond it is left out. */
#define WALKER_MAX_CALLS_SIZE (96 << 10)

/* A process may have several runtimes. */
struct walker_key {
	__u32 pid;
	__u32 number;
};

/* In another tool's map, this entry's code_address is the inode of the library's PID namespace. */
#define WALKER_NAMESPACE_KEY ((struct walker_key){ 0, 0 })

/* What a walker is told of its runtime in one process. */
struct walker_description {
	__u64 code_address; /* of the code that the runtime claims, such as its main loop */
	__u32 code_size;
	__u32 number;	  /* of the walker; 0 if the runtime has none */
	__u32 layout[20]; /* room for a struct of the runtime's own, with its build's offsets */
};

/* A part of a thread's own stack that holds no native frames, and so need not be copied. */
struct walker_gap {
	__u64 start, end;
};

/* What a walker is told of its thread. */
struct walker_start {
	const __u64 *registers; /* by DWARF number */
	__u64 stack_start;	/* the live part of its own stack, as far as that is copied */
	__u64 stack_end;
	__u64 thread_pointer;
	struct walker_gap *gap; /* for the walker to set, unless it is NULL */
	__u32 wants_gap_alone;	/* so the walker may stop when it has set that */
};

#ifndef __bpf__
/* A thread as user space reads it. The owner embeds this. A read that fails leaves zeros. */
struct dwprof_thread {
	void (*read)(const struct dwprof_thread *thread, __u64 address, void *to, __u32 size);
};

/* Runs a walker in @memory, and returns the size of the result at its start. */
typedef __u32 walker_runner(const struct dwprof_thread *thread,
			    const struct walker_description *description,
			    const struct walker_start *start, void *memory);
#endif

/* A sample's calls are a list of sections. Each is this header, and what one walker has found. */
struct walker_section {
	__u32 number;
	__u32 size; /* of the bytes that follow: a multiple of 8 */
};
