// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* A program of each kind that dwprof_output() suits. They see only the tool's own PID namespace. */
#include "tests/lib/hooks.h"
#include "bpf/capture.bpf.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

const volatile struct hook_settings settings SEC(".rodata.settings");

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 8 << 20);
} events SEC(".maps");

static __always_inline int output(void *context)
{
	const struct hook_fields fields = { HOOK_WORDS };
	const struct dwprof_output_opts opts = { .stack_bytes = settings.stack_bytes };
	struct bpf_pidns_info ids;

	if (!bpf_get_ns_current_pid_tgid(settings.namespace_device, settings.namespace_inode, &ids,
					 sizeof(ids)) &&
	    ids.tgid != settings.own_pid)
		dwprof_output(context, &events, &fields, sizeof(fields), &opts);
	return 1;
}

SEC("perf_event")
int on_perf_event(void *context)
{
	return output(context);
}

SEC("tracepoint/syscalls/sys_enter_getppid")
int on_tracepoint(void *context)
{
	return output(context);
}

SEC("raw_tp/sys_enter")
int on_raw_tracepoint(__u64 *context)
{
	return context[1] == settings.getppid ? output(context) : 0;
}

SEC("tp_btf/sys_enter")
int on_btf_tracepoint(__u64 *context)
{
	if (context[1] == settings.getppid)
		output(context);
	return 0;
}

SEC("ksyscall/getppid")
int on_kprobe(void *context)
{
	return output(context);
}

SEC("uprobe")
int on_uprobe(void *context)
{
	return output(context);
}
