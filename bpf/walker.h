/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * What user space shares with the walkers. A walker is a runtime's own BPF code, which adds to each
 * sample the calls that the runtime keeps outside the native stack. It is known by the number of
 * its runtime's language. walkers.bpf.h says how to write one.
 */
#pragma once

#include <linux/types.h>

#define WALKER_MAX_PROCESSES 4096
#define WALKER_MASK_SECTION ".rodata.walkers"

/* A process may have several runtimes. */
struct walker_key {
	__u32 pid;
	__u32 number;
};

/* What a walker is told of its runtime in one process. */
struct walker_description {
	__u64 code_address; /* of the code that the runtime claims, such as its main loop */
	__u32 code_size;
	__u32 number;	  /* of the walker; 0 if the runtime has none */
	__u32 layout[12]; /* room for a struct of the runtime's own, with its build's offsets */
};

/* A sample's calls are a list of sections. Each is this header, and what one walker has found. */
struct walker_section {
	__u32 number;
	__u32 size; /* of the bytes that follow: a multiple of 8 */
};
