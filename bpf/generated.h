/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What the BPF programs are told of a process's generated code, and what they copy of it. */
#pragma once

#include <linux/types.h>

#define GENERATED_MAX_PROCESSES 4096
#define GENERATED_REGION_COUNT 4
#define GENERATED_MAX_EXCERPTS 4
#define GENERATED_EXCERPT_SIZE 760

/* All of a process's generated code is within these. Those that are not used are zeros. */
struct generated_regions {
	struct generated_region {
		__u64 start;
		__u64 end;
	} each[GENERATED_REGION_COUNT];
};

/* The payload of a timer's or a counter's sample is an array of these. */
struct generated_excerpt {
	__u64 address;
	__u8 bytes[GENERATED_EXCERPT_SIZE];
};
