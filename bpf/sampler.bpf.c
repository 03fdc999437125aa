// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* The program that dwprof attaches to its perf events. */
#include <linux/bpf.h>
#include <linux/bpf_perf_event.h>

#include "bpf/capture.bpf.h"
#include "bpf/sampler.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

const volatile struct sampler_config config SEC(SAMPLER_CONFIG_SECTION);
struct sampler_counters counters SEC(SAMPLER_COUNTERS_SECTION);

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
} samples SEC(".maps");

SEC("perf_event")
int take_sample(struct bpf_perf_event_data *context)
{
	const struct dwprof_capture_options options = {
		.pid_namespace = config.pid_namespace,
		.stack_bytes = config.stack_bytes,
		.max_depth = config.max_depth,
		.wakeup_bytes = config.wakeup_bytes,
		.period = context->sample_period,
	};

	if (dwprof_capture(context, &samples, &options) == DWPROF_RING_FULL)
		__sync_fetch_and_add(&counters.lost_samples, 1);
	/* The perf event is to write no sample of its own. */
	return 0;
}
