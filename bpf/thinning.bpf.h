/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Chooses the waits to record where threads switch too often for all of them.
 *
 * Each CPU has an interval, which it fits to its recent rate of waits. A longer wait is always
 * recorded. A shorter one is recorded with the probability length / interval, and then stands for
 * the whole interval, so every stack's expected total is its true one.
 */
#pragma once

#include "bpf/waits.bpf.h"

/* A CPU records 500 to 2,000 waits a second, if there are so many. */
#define ROUND_WAITS 256
#define SHORTEST_ROUND_NS 128000000ULL
#define LONGEST_ROUND_NS (4 * SHORTEST_ROUND_NS)

/* Intervals are from 16 microseconds to a second. */
#define MIN_SHIFT 14
#define MAX_SHIFT 30

/* A round that fills quickly doubles the interval, and one that lasts long halves it. */
static __always_inline void fit_interval(struct waits_cpu *cpu, __u64 now_ns)
{
	__u64 round_ns = now_ns - cpu->round_ns, shift = cpu->shift;

	if (round_ns >= LONGEST_ROUND_NS) {
		__u64 halvings = round_ns / LONGEST_ROUND_NS;

		cpu->shift = shift >= MIN_SHIFT + halvings ? shift - halvings : 0;
	} else if (cpu->recorded < ROUND_WAITS) {
		return;
	} else if (round_ns < SHORTEST_ROUND_NS && shift < MAX_SHIFT) {
		cpu->shift = shift ? shift + 1 : MIN_SHIFT;
	}
	cpu->round_ns = now_ns;
	cpu->recorded = 0;
}

/*
 * Waits with the same registers mostly have the same stack, so they get a phase of their own. Two
 * stacks that share one are still sampled fairly, only with more noise.
 */
static __always_inline __u32 phase_index_of(struct task_struct___dwprof *task)
{
	struct dwprof_registers registers;

	dwprof_read_registers(&registers, dwprof_user_registers(task));
	return (registers.sp ^ registers.pc) * 0x9e3779b97f4a7c15ULL >> (64 - WAITS_PHASE_BITS);
}

/*
 * The interval is fixed when a wait begins, so that a waker on another CPU uses the same one. The
 * last piece of a wait is always recorded, since it tells the wait's length.
 */
static __always_inline __u64 interval_of(const struct waiter *waiter)
{
	if (waiter->is_split)
		return 1;
	return waits_config.interval_ns ?: 1ULL << waiter->shift;
}

/*
 * This is systematic sampling. Each wait adds length / interval to a phase, a 32-bit fraction that
 * starts at a random value, and is chosen if the phase wraps around. Each has the same chance as
 * with a random number of its own, but the errors do not add up.
 */
static __always_inline __u32 *phase_of(struct waiter *waiter)
{
	return &waiter->phases[waiter->phase_index % (1 << WAITS_PHASE_BITS)];
}

static __always_inline __u64 phase_step(const struct waiter *waiter, __u64 length_ns)
{
	return (length_ns << 32) / interval_of(waiter);
}

/* Whether the wait that is under way is recorded, if it comes to @length_ns. */
static __always_inline int is_chosen(struct waiter *waiter, __u64 length_ns)
{
	__u32 phase = *phase_of(waiter) - waiter->seed;

	return length_ns >= interval_of(waiter) || (phase + phase_step(waiter, length_ns)) >> 32;
}

/* The time that a wait's record is to stand for, or 0 if it is to have none. */
static __always_inline __u64 weigh(struct waiter *waiter, __u64 length_ns)
{
	__u64 weight_ns = length_ns;
	struct waits_cpu *cpu;

	if (length_ns < interval_of(waiter)) {
		weight_ns = is_chosen(waiter, length_ns) ? interval_of(waiter) : 0;
		*phase_of(waiter) += phase_step(waiter, length_ns);
	}
	cpu = weight_ns ? cpu_at(waiter->cpu) : 0;
	if (cpu)
		cpu->recorded++;
	return weight_ns;
}
