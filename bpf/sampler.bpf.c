// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* The programs that take samples, and those that keep the list of targets up to date. */
#include <linux/bpf.h>
#include <linux/bpf_perf_event.h>

#include "bpf/common.bpf.h"

SEC("perf_event")
int take_sample(struct bpf_perf_event_data *context)
{
	const struct dwprof_capture_options options = capture_options(context->sample_period);
	void *ring = ring_of_this_cpu();

	if (!ring || (config.filters_events && !filter_admits(&config)))
		return 0;
	count(dwprof_capture(context, ring, &options));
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
