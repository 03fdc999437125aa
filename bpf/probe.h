/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What the programs on tracepoints and probes are told about each place that they are put on. */
#pragma once

#include <linux/types.h>

#include "heap.h"

#define PROBE_MAX_ARGUMENTS 12 /* as in <sys/sdt.h> */
#define PROBE_MAX_STRINGS 12
#define PROBE_NO_REGISTER 0xffff

#define PROBE_CONFIG_SECTION ".rodata.probes"

struct probe_config {
	__u32 has_cookies; /* from Linux 5.15, a program can tell where it has been put */
	__u64 min_call_ns;
	__u64 max_call_ns; /* or 0 */
	struct heap_intervals heap;
};

/* How a payload starts: the "common" fields of every format in tracefs. */
struct probe_common {
	__u16 type;
	__u8 flags;
	__u8 preempt_count;
	__u32 tid;
};

/* A USDT argument is base + (index << scale) + offset, or what lies at that address. */
struct probe_argument {
	__s64 offset;
	__u16 base; /* the place of a register in struct pt_regs, or PROBE_NO_REGISTER */
	__u16 index;
	__u8 scale;
	__u8 size; /* 0 if the argument cannot be read */
	__u8 is_signed;
	__u8 is_in_memory;
};

/* A tracepoint's field of variable length. The numbers are offsets in the payload. */
struct probe_string {
	__u16 locator; /* 16 bits that say where it is, and 16 for its size */
	__u16 origin;  /* what the locator counts from */
	__u16 pointer; /* of a field that points to it in user memory; 0 if it is in the payload */
	__u16 byte_count; /* of a field with its size there; 0 if it ends at a NUL */
};

struct probe_site {
	__u64 period;	      /* one hit in so many is sampled */
	__u64 window_ns;      /* unless 0, about one hit in this time is sampled instead */
	__u64 iterator_start; /* a kernel function to leave out, if a chain starts in it */
	__u64 iterator_size;
	__u32 trigger;
	__u32 first_site; /* of the trigger: all its sites count their hits there */
	__u16 type;	  /* the id in its format */
	__u16 fixed_size; /* of the payload */
	__u16 is_entry;	  /* it is on a function's first instruction */
	__u16 string_count;
	__u32 is_enabled;
	__u32 roles; /* enum call_role; with any, the arguments are as in enum call_argument */
	struct probe_string strings[PROBE_MAX_STRINGS];
	struct probe_argument arguments[PROBE_MAX_ARGUMENTS];

	/* The BPF program's counts, for hits.bpf.h. */
	__u64 hits;
	__u64 window;
	__u64 previous_hits;
	__u64 sampled_hits;
	__u64 lock;
};
