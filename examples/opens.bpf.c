// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* Puts the path and a snapshot into a ring buffer for each openat(). */
#define DWPROF_RUNTIMES /* with the functions of Python, Ruby and other runtimes */
#include <dwprof/capture.bpf.h>

#include "opens.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

const volatile struct open_settings settings SEC(".rodata.settings");

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 16 << 20);
} events SEC(".maps");

/* The call that each thread is in. It is too large for the stack that dwprof_output() leaves. */
struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct open_event);
} calls SEC(".maps");

__u64 lost;

/* NULL for a thread that is not traced. The tool leaves itself out: libdwprof opens files too. */
static __always_inline struct open_event *current_call(__u64 flags)
{
	struct bpf_pidns_info ids;

	if (bpf_get_ns_current_pid_tgid(settings.namespace_device, settings.namespace_inode, &ids,
					sizeof(ids)) ||
	    ids.tgid == settings.own_pid)
		return NULL;
	return bpf_task_storage_get(&calls, bpf_get_current_task_btf(), NULL, flags);
}

/* The context is a header, the call's number, and its arguments. 0 would hide it from perf. */
SEC("tracepoint/syscalls/sys_enter_openat")
int on_entry(__u64 *context)
{
	struct open_event *event = current_call(BPF_LOCAL_STORAGE_GET_F_CREATE);

	if (event)
		event->path_address = context[3];
	return 1;
}

/* By now the kernel has read the path, so its page is in memory. */
SEC("tracepoint/syscalls/sys_exit_openat")
int on_return(void *context)
{
	struct open_event *event = current_call(0);

	if (!event)
		return 1;
	bpf_probe_read_user_str(event->path, sizeof(event->path), (void *)event->path_address);
	event->lost = lost;
	if (dwprof_output(context, &events, event, sizeof(*event), NULL) < 0)
		__sync_fetch_and_add(&lost, 1);
	return 1;
}
