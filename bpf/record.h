/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* A snapshot as a BPF program puts it in a ring buffer: this header, then the parts it lists. */
#pragma once

#ifndef __VMLINUX_H__
#include <linux/types.h>
#endif

#define DWPROF_RECORD_VERSION 1
#define DWPROF_RECORD_ALIGNMENT 8
#define DWPROF_MAX_RANGES 4
#define DWPROF_REGISTER_COUNT 33
#define DWPROF_PAGE_SIZE 4096

/* dwprof's own rings grow until they hold so many of the largest stack, or have this size. */
#define DWPROF_STACKS_PER_RING 24
#define DWPROF_MAX_GROWN_RING (64 << 20)

/* As in recordings. */
enum dwprof_arch {
	DWPROF_ARCH_NONE, /* the thread has no user stack */
	DWPROF_ARCH_X86_64,
	DWPROF_ARCH_ARM64,
	DWPROF_ARCH_X86,
	DWPROF_ARCH_ARM,
};

/* Some bytes of the record, counted from its start. The offset of an empty part means nothing. */
struct dwprof_part {
	__u32 offset;
	__u32 size;
};

struct dwprof_range {
	__u64 address;
	struct dwprof_part bytes;
	struct dwprof_part missing; /* a byte for each page touched: 1 if it could not be read */
};

/* A thread's ids in one PID namespace. */
struct dwprof_ids {
	__u32 pid_namespace; /* its inode */
	__u32 pid;
	__u32 tid;
};

/*
 * A tool's BPF object keeps the layout that it was built with, whichever libdwprof it meets. So a
 * change here takes a new version, and the library goes on reading the earlier ones.
 */
struct dwprof_record {
	__u16 version;
	__u8 arch; /* enum dwprof_arch */
	__u8 range_count;
	__u32 cpu;
	__u64 time_ns; /* CLOCK_MONOTONIC */
	__u32 pid;
	__u32 tid;
	char comm[16];
	__u64 cgroup_id; /* in the unified hierarchy; 0 if not known */

	/* What the sample stands for: the program that takes it says. */
	__u64 period;
	__u32 trigger;

	__u32 live_bytes; /* the size of a copy that would hold the whole stack; 0 if not known */
	/* The user registers, by DWARF number. 32-bit code has those of its 64-bit kernel. */
	__u64 registers[DWPROF_REGISTER_COUNT];
	struct dwprof_range ranges[DWPROF_MAX_RANGES];
	struct dwprof_part kernel_chain; /* 64-bit addresses, the leaf first */
	struct dwprof_part user_chain;	 /* the same, from frame pointers, in place of ranges */
	struct dwprof_part payload;
	struct dwprof_part ids;	  /* optional: a struct dwprof_ids for each namespace */
	struct dwprof_part calls; /* those that runtimes keep outside the native stack */
};
