/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What each of the sampler's BPF objects has. The loader makes them share the maps. */
#pragma once

#include "bpf/filter.bpf.h"
#include "bpf/writer.bpf.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

const volatile struct sampler_config config SEC(SAMPLER_CONFIG_SECTION);
struct sampler_counters counters SEC(SAMPLER_COUNTERS_SECTION);

/* A hit that a program answered with 0 would be hidden from everyone else's perf events. */
#define PASS_ON 1

/*
 * Begins a program that writes samples. What gets attached is a stub with that @name, which jumps
 * to NAME_writer through an array of one program. So the loader can put in a copy with more
 * walkers, and each event runs exactly one of the two. The jump fails only once dwprof has ended.
 */
#define WRITER_PROGRAM(section, name, parameter)                 \
	struct {                                                 \
		__uint(type, BPF_MAP_TYPE_PROG_ARRAY);           \
		__uint(max_entries, 1);                          \
		__type(key, __u32);                              \
		__type(value, __u32);                            \
	} own_##name##_writer SEC(".maps");                      \
                                                                 \
	SEC(section) int name(void *context)                     \
	{                                                        \
		bpf_tail_call(context, &own_##name##_writer, 0); \
		return PASS_ON;                                  \
	}                                                        \
                                                                 \
	SEC(section) int name##_writer(parameter)

/* Only a pattern for the verifier: the loader makes the rings, and chooses their size. */
struct ring {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 1 << 16);
};

/* One for each group of CPUs: in an NMI a reservation fails if another CPU holds the lock. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY_OF_MAPS);
	__type(key, __u32);
	__array(values, struct ring);
} rings SEC(".maps");

/* A wait can end, and dwprof can sweep, on a CPU that came online after the rings were made. */
static __always_inline void *ring_of_this_cpu(void)
{
	__u32 index = bpf_get_smp_processor_id() / config.cpus_per_ring % config.ring_count;

	return bpf_map_lookup_elem(&rings, &index);
}

static __always_inline void count(enum dwprof_result result)
{
	dwprof_add(&counters.taken_samples, 1);
	if (result == DWPROF_NO_ROOM)
		dwprof_add(&counters.lost_samples, 1);
	if (result == DWPROF_SHORTENED)
		dwprof_add(&counters.shortened_copies, 1);
}

/* Asks for a sample of the current thread, within the limits that the user has set. */
static __always_inline struct dwprof_request usual_request(void *context, void *ring)
{
	return (struct dwprof_request){
		.context = context,
		.ring = ring,
		.task = dwprof_current_task(),
		.job_count = config.job_count,
		.pid_namespace = config.pid_namespace,
		.stack_bytes = config.stack_bytes,
		.open_stack_bytes = config.open_stack_bytes,
		.max_depth = config.max_depth,
		.max_body_size = config.stack_bytes ?: config.max_depth * sizeof(__u64),
		.wakeup_bytes = config.wakeup_bytes,
		.spares_ring = 1,
	};
}

/* Whether the current thread has an id in dwprof's PID namespace. The idle task has none. */
static __always_inline int is_visible(void)
{
	return dwprof_task_id((void *)bpf_get_current_task(), config.pid_namespace) != 0;
}
