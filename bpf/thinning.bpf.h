/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Chooses the waits to record where threads switch too often for all of them.
 *
 * Each CPU has an interval, which it fits to its recent rate of waits. A longer wait is always
 * recorded. Shorter ones are sampled, once for each interval of their time, so every stack's
 * expected total is its true one.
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

/* The low bits of a phase are a fraction of a lap, and the others count the laps. */
#define LAP_BITS 24
#define HASH_FACTOR 0x9e3779b97f4a7c15ULL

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
	return (registers.sp ^ registers.pc) * HASH_FACTOR >> (64 - WAITS_PHASE_BITS);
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
 * This is stratified sampling. Each wait moves a phase on by length / interval of a lap. Each lap
 * has one mark, at a random place, and a wait stands for an interval for each mark that it passes.
 * So the errors do not add up, and a loop that takes just one lap cannot keep step with the marks.
 */
static __always_inline __u32 *phase_of(struct waiter *waiter)
{
	return &waiter->phases[waiter->phase_index % (1 << WAITS_PHASE_BITS)];
}

static __always_inline __u32 phase_step(const struct waiter *waiter, __u64 length_ns)
{
	return (length_ns << LAP_BITS) / interval_of(waiter);
}

/* The mark of the lap that @phase is in. */
static __always_inline __u32 mark_of(const struct waiter *waiter, __u32 phase)
{
	const __u32 lap = phase >> LAP_BITS;
	__u64 hash = ((__u64)waiter->seed << 32 | waiter->phase_index << 16 | lap) * HASH_FACTOR;

	hash = (hash ^ hash >> 32) * HASH_FACTOR;
	return lap << LAP_BITS | hash >> (64 - LAP_BITS);
}

/* For a wait that is shorter than the interval, and so reaches into two laps at most. */
static __always_inline __u32 count_marks(struct waiter *waiter, __u64 length_ns)
{
	const __u32 phase = *phase_of(waiter), step = phase_step(waiter, length_ns);

	return (mark_of(waiter, phase) - phase < step) +
	       (mark_of(waiter, phase + (1 << LAP_BITS)) - phase < step);
}

/* Whether the wait that is under way is recorded, if it comes to @length_ns. */
static __always_inline int is_chosen(struct waiter *waiter, __u64 length_ns)
{
	return length_ns >= interval_of(waiter) || count_marks(waiter, length_ns);
}

/* The time that a wait's record is to stand for, or 0 if it is to have none. */
static __always_inline __u64 weigh(struct waiter *waiter, __u64 length_ns)
{
	__u64 weight_ns = length_ns;
	struct waits_cpu *cpu;

	if (length_ns < interval_of(waiter)) {
		const __u32 step = phase_step(waiter, length_ns);

		weight_ns = count_marks(waiter, length_ns) * interval_of(waiter);
		*phase_of(waiter) += step;
		/* It has wrapped around, and would meet the same marks again. */
		if (*phase_of(waiter) < step)
			waiter->seed = bpf_get_prandom_u32();
	}
	cpu = weight_ns ? cpu_at(waiter->cpu) : 0;
	if (cpu)
		cpu->recorded++;
	return weight_ns;
}
