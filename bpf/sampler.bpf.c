// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* The programs that take samples, and those that keep the list of targets up to date. */
#include <linux/bpf.h>

#include "bpf/generated.bpf.h"
#include "bpf/ticks.bpf.h"

/* This runs for every thread of its CPU, so the filter comes before anything is read of one. */
static __noinline int admit_tick(struct bpf_perf_event_data *context)
{
	__u64 skipped = clock.period_ns ? ticks_find_skipped(context) : 0;

	if (!ticks_is_level_wanted(context) || !filter_admits_to_the_end(&config) || !is_visible())
		return 0;
	if (skipped)
		ticks_count_skipped(skipped);
	return 1;
}

/*
 * To copy megabytes at every tick would leave a thread no time to run. So a stack that is over the
 * budget is taken at only one tick in several, and its sample has the period of them all. This
 * gives their number. A ring that is about to grow, for want of room for such stacks, gets fewer.
 */
static __always_inline __u32 ticks_per_sample(__u64 size, __u64 most, __u64 budget, __u64 ring_size)
{
	if (size > most)
		size = most;
	if (size * DWPROF_STACKS_PER_RING > ring_size && ring_size < DWPROF_MAX_GROWN_RING)
		budget = budget * ring_size / DWPROF_MAX_GROWN_RING;
	return budget ? 1 + size / budget : 1;
}

/* How many ticks this one stands for, or 0 if it is left out. */
DWPROF_VERIFIED_ONCE __u32 weigh_tick(__u64 live_bytes, __u64 ring_size)
{
	const __u32 stride =
		ticks_per_sample(live_bytes, config.stack_bytes, clock.budget_bytes, ring_size);

	if ((clock.period_ns ? ticks_number() : bpf_get_prandom_u32()) % stride)
		return 0;
	if (clock.period_ns && stride > 1)
		ticks_allow_late(stride - 1);
	return stride;
}

/* A walker takes 10 to 35 ns for each byte of calls. A tick is allowed the larger of these. */
#define WALK_BYTES_PER_TICK (8 << 10)
#define WALK_NS_PER_BYTE 125

/*
 * The same for an interpreter's calls, whose cost is known only afterwards. So the thread's last
 * sample sets the length of a round of its ticks, and one of those is picked at random. Each then
 * has its true weight on average, whatever the stack does in the meantime.
 */
DWPROF_VERIFIED_ONCE __u32 weigh_walk(__u32 tid, __u32 stride)
{
	const __u64 allowed = clock.period_ns * stride / WALK_NS_PER_BYTE;
	struct ticks *ticks = ticks_of_this_cpu();

	if (!ticks || !stride || !clock.budget_bytes || tid != ticks->walked_tid)
		return stride;
	if (!ticks->round_left) {
		ticks->round_left = ticks->round_length =
			1 + ticks->walked_bytes /
				    (allowed > WALK_BYTES_PER_TICK ? allowed : WALK_BYTES_PER_TICK);
		ticks->round_choice = bpf_get_prandom_u32() % ticks->round_length;
	}
	return --ticks->round_left == ticks->round_choice ? stride * ticks->round_length : 0;
}

DWPROF_VERIFIED_ONCE int note_walk(__u32 tid, __u32 size)
{
	struct ticks *ticks = ticks_of_this_cpu();

	if (!ticks)
		return 0;
	if (tid != ticks->walked_tid)
		ticks->round_left = 0;
	ticks->walked_tid = tid;
	ticks->walked_bytes = size;
	return 0;
}

/* It returns 0, so that the perf event writes no sample of its own. */
WRITER_PROGRAM("perf_event", take_sample, struct bpf_perf_event_data *context)
{
	void *ring = ring_of_this_cpu();
	struct dwprof_request request;
	struct dwprof_thread thread;
	struct dwprof_record *record;
	__u32 ticks;

	if (!admit_tick(context) || !ring)
		return 0;
	request = usual_request(context, ring);
	if (!dwprof_begin(&thread, &request)) {
		count(DWPROF_NO_ROOM);
		return 0;
	}
	record = &thread.job->record;
	dwprof_skip_gaps(&thread);
	ticks = weigh_tick(record->live_bytes, bpf_ringbuf_query(ring, BPF_RB_RING_SIZE));
	ticks = weigh_walk(record->tid, ticks);
	if (!ticks) {
		dwprof_end(&thread);
		return 0;
	}
	record->trigger = config.trigger;
	record->period = context->sample_period * ticks;
	dwprof_add_calls(&thread, &request);
	note_walk(record->tid, record->calls.size);
	generated_add_excerpts(&thread);
	count(dwprof_send(&thread, &request));
	return 0;
}

/* The tracepoint's arguments are the parent and the child. */
SEC("raw_tp/sched_process_fork")
int follow_fork(struct bpf_raw_tracepoint_args *context)
{
	if (!filter_follow_fork((struct task_struct___dwprof *)context->args[1], &config))
		dwprof_add(&counters.unfollowed_processes, 1);
	return 0;
}

SEC("raw_tp/sched_process_exec")
int follow_exec(struct bpf_raw_tracepoint_args *context)
{
	filter_follow_exec(&config);
	return 0;
}

SEC("raw_tp/sched_process_exit")
int follow_exit(struct bpf_raw_tracepoint_args *context)
{
	filter_follow_exit(&config);
	return 0;
}
