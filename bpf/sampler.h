/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What the sampler's BPF programs and their loader share. */
#pragma once

#include <linux/types.h>

#define SAMPLER_CONFIG_SECTION ".rodata.config"
#define SAMPLER_COUNTERS_SECTION ".data.counters"

/* Fixed at load time, so that the verifier drops the code that is not needed. */
struct sampler_config {
	__u32 pid_namespace;
	__u32 stack_bytes;
	__u32 max_depth;
	__u32 wakeup_bytes;
};

struct sampler_counters {
	__u64 lost_samples;
};
