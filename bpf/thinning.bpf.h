/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Chooses the waits to record where threads switch too often for all of them.
 *
 * Each CPU has an interval, which it fits to its recent past. A longer wait is always recorded. A
 * shorter one is recorded with the probability length / interval, and then stands for the whole
 * interval, so every stack's expected total is its true one.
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

/* Waits at one stack pointer mostly have one stack. Sharing a place only adds to their noise. */
static __always_inline __u32 place_of(struct task_struct___dwprof *task)
{
	struct dwprof_registers registers;

	dwprof_read_registers(&registers, (void *)bpf_task_pt_regs((void *)task));
	return (registers.sp ^ registers.pc) * 0x9e3779b97f4a7c15ULL >> (64 - PLACE_BITS);
}

/*
 * Each wait turns a wheel by length / interval, and is chosen if the wheel passes a mark that was
 * put at random. That is as fair as a throw of dice for each, but the errors do not add up.
 */
static __always_inline int passes_mark(struct waiter *waiter, __u64 length_ns, __u64 interval_ns)
{
	__u32 *phase = &waiter->phases[waiter->place % (1 << PLACE_BITS)];
	__u64 turn = (length_ns << 32) / interval_ns;
	__u32 from_mark = *phase - waiter->seed;

	*phase += turn;
	return (from_mark + turn) >> 32;
}

/* The time that a wait's record is to stand for, or 0 if it is to have none. */
static __always_inline __u64 weigh(struct waits_cpu *cpu, struct waiter *waiter, __u64 length_ns)
{
	__u64 interval_ns;

	fit_interval(cpu, cpu->switch_ns);
	interval_ns = waits_config.interval_ns ?: 1ULL << cpu->shift;
	if (length_ns < interval_ns && !passes_mark(waiter, length_ns, interval_ns))
		return 0;
	cpu->recorded++;
	return length_ns < interval_ns ? interval_ns : length_ns;
}
