/* What hooks.bpf.c and client_tool.c share. */
#pragma once

#ifndef __VMLINUX_H__
#include <linux/types.h>
#endif

#define HOOK_WORDS "These are the tool's own fields, which come before a snapshot"

/* Nearly the most that may be on the BPF stack, and no multiple of 8. */
struct hook_fields {
	char words[sizeof(HOOK_WORDS)];
};

struct hook_settings {
	__u64 namespace_device;
	__u64 namespace_inode;
	__u64 own_pid;
	__u64 getppid; /* the system call's number */
	__u64 stack_bytes;
};
