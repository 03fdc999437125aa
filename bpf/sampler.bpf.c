// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* The programs that take samples, and those that keep the list of targets up to date. */
#include <linux/bpf.h>

#define DWPROF_GENERATED_CODE

#include "bpf/ticks.bpf.h"

/* Not the idle task, which has no id, nor a thread in another PID namespace. */
static __always_inline int is_visible(void)
{
	return dwprof_task_id((void *)bpf_get_current_task(), config.pid_namespace) != 0;
}

/* It runs for every thread of its CPU, so the filter comes before anything is read of one. */
/* Not inlined, to spare its caller's frame: a chain of calls has 512 bytes of stack in all. */
static __noinline int admit_tick(struct bpf_perf_event_data *context)
{
	__u64 skipped = clock.period_ns ? ticks_find_skipped(context) : 0;

	if (!ticks_is_level_wanted(context) || !filter_admits_to_the_end(&config))
		return 0;
	if (skipped && is_visible())
		ticks_book_skipped(skipped);
	return 1;
}

SEC("perf_event")
int take_sample(struct bpf_perf_event_data *context)
{
	const struct dwprof_capture_options options = capture_options(context->sample_period);
	struct dwprof_thinning thinning = { .budget_bytes = clock.budget_bytes };
	void *ring = ring_of_this_cpu();
	enum dwprof_capture_result result;

	if (!admit_tick(context) || !ring)
		return 0;
	thinning.tick = clock.period_ns ? ticks_number() : bpf_get_prandom_u32();
	result = dwprof_capture(context, ring, &options, &thinning);
	if (clock.period_ns && thinning.stride > 1 && result != DWPROF_PASSED_OVER)
		ticks_excuse(thinning.stride - 1);
	count(result);
	/* The perf event is to write no sample of its own. */
	return 0;
}

/* The tracepoint's arguments are the parent and the child. */
SEC("raw_tp/sched_process_fork")
int follow_fork(struct bpf_raw_tracepoint_args *context)
{
	if (!filter_follow_fork((struct task_struct___dwprof *)context->args[1], &config))
		__sync_fetch_and_add(&counters.unfollowed_processes, 1);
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
