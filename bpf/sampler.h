/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What the sampler's BPF programs and their loader share. */
#pragma once

#include <linux/types.h>

#define SAMPLER_CONFIG_SECTION ".rodata.config"
#define SAMPLER_CLOCK_SECTION ".rodata.clock"
#define SAMPLER_COUNTERS_SECTION ".data.counters"

/* Which threads the programs sample, of those that they run for. */
enum sampler_filter {
	SAMPLER_FILTER_NONE,
	SAMPLER_FILTER_PROCESSES, /* those in the map "wanted", which forks add to */
	SAMPLER_FILTER_THREADS,	  /* those in the map "wanted" */
	SAMPLER_FILTER_CGROUP,	  /* those under the one in the map "wanted_cgroup" */
};

/* Fixed at load time, so that the verifier drops the code that is not needed. */
struct sampler_config {
	__u32 pid_namespace;
	__u32 stack_bytes;
	__u32 open_stack_bytes;
	__u32 max_depth;
	__u32 wakeup_bytes;
	__u32 cpus_per_ring;
	__u32 ring_count;
	__u32 job_count;
	__u32 filter;	   /* enum sampler_filter */
	__u32 command_pid; /* becomes wanted by its exec; or 0 */
	__u32 trigger;
};

/* The constants of one trigger. The first three are zeros unless it is a clock on each CPU. */
struct sampler_clock {
	__u64 period_ns;
	__u32 excludes_user;
	__u32 excludes_kernel;
	__u32 budget_bytes; /* what a tick may copy on average; 0 sets no limit */
};

struct sampler_counters {
	__u64 taken_samples; /* the lost ones too */
	__u64 lost_samples;
	__u64 skipped_ticks; /* a clock's ticks that never came while a target ran */
	__u64 stalled_ticks; /* the same, in gaps so long that a hypervisor may have caused them */
	__u64 stalled_ns;
	__u64 shortened_copies;
	__u64 unfollowed_processes; /* "wanted" had no room for them */
};
