// SPDX-License-Identifier: MIT OR GPL-2.0-only
/*
 * Lets dwprof read the kernel's structs for its own threads: see sampler/bpf/calibration.h. It is
 * never attached, and runs only when its loader calls it.
 */
#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

#include "bpf/calibration.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct calibration_result);
} results SEC(".maps");

/* The arguments are an address and a size. Returns 0 if it has copied those bytes. */
SEC("raw_tp")
int copy_own(struct bpf_raw_tracepoint_args *context)
{
	const __u64 size = context->args[1];
	__u32 key = 0;
	struct calibration_result *result = bpf_map_lookup_elem(&results, &key);

	if (!result || size > sizeof(result->bytes))
		return 1;
	result->task = bpf_get_current_task();
	result->frame = (__u64)&key;
	result->id = (__u32)bpf_get_current_pid_tgid();
	return size ? bpf_probe_read_kernel(result->bytes, size, (void *)context->args[0]) : 0;
}
