/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * The few fields of the kernel's structs that the programs read. libbpf finds their offsets in the
 * running kernel's BTF, ignoring the suffix "___dwprof", so the build needs no kernel's headers and
 * a program may include vmlinux.h as well.
 */
#pragma once

#ifndef __VMLINUX_H__
#include <linux/bpf.h>
#endif

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

/* From include/linux/sched.h: threads that never run user code. */
#define DWPROF_PF_IO_WORKER 0x00000010
#define DWPROF_PF_KTHREAD 0x00200000

#define DWPROF_PF_EXITING 0x00000004
#define DWPROF_PF_FORKNOEXEC 0x00000040 /* has made no exec since its fork or clone */

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct ns_common___dwprof {
	unsigned int inum;
};

struct pid_namespace___dwprof {
	struct ns_common___dwprof ns;
};

struct upid___dwprof {
	int nr;
	struct pid_namespace___dwprof *ns;
};

struct pid___dwprof {
	unsigned int level;
	struct upid___dwprof numbers[1];
};

struct mm_struct___dwprof {
	unsigned long start_code;
	unsigned long end_code;
	unsigned long start_stack;
	unsigned long task_size;
};

struct thread_struct___dwprof {
	unsigned long fsbase; /* x86-64 */
	struct desc_struct___dwprof {
		__u16 limit0;
	} tls_array[1]; /* 32-bit x86 */
	struct {
		unsigned long tp_value;
	} uw; /* arm64 */
};

struct vm_area_struct___dwprof {
	unsigned long vm_end;
};

struct sigaction___dwprof {
	unsigned long sa_flags;
};

struct k_sigaction___dwprof {
	struct sigaction___dwprof sa;
};

struct sighand_struct___dwprof {
	struct k_sigaction___dwprof action[1];
};

struct kernfs_node___dwprof {
	__u64 id;
};

struct cgroup___dwprof {
	struct kernfs_node___dwprof *kn;
};

struct css_set___dwprof {
	struct cgroup___dwprof *dfl_cgrp;
};

struct task_struct___dwprof {
	unsigned int flags;
	unsigned int in_execve : 1;
	struct mm_struct___dwprof *mm;
	struct task_struct___dwprof *group_leader;
	struct pid___dwprof *thread_pid;
	struct sighand_struct___dwprof *sighand;
	struct {
		unsigned long sig[1];
	} blocked;
	unsigned long sas_ss_sp;
	unsigned long sas_ss_size;
	char comm[16];
	struct css_set___dwprof *cgroups; /* only with CONFIG_CGROUPS */
	struct thread_struct___dwprof thread;
};

#pragma clang attribute pop

/*
 * Leaves zeros if it fails. A sleepable program may define DWPROF_OTHER_THREADS, and then read any
 * @task that does not run meanwhile. Otherwise @task is the current one.
 */
static __always_inline long dwprof_read_user(const void *task, __u64 address, void *to, __u32 size)
{
#ifdef DWPROF_OTHER_THREADS
	return bpf_copy_from_user_task(to, size, (void *)address, (void *)task, 0);
#else
	return bpf_probe_read_user(to, size, (void *)address);
#endif
}

/* @address is one of the thread's. If that is high, it settles the question without a read. */
static __always_inline int dwprof_is_32_bit(const struct task_struct___dwprof *task, __u64 address)
{
	return !(address >> 32) && BPF_CORE_READ(task, mm, task_size) <= 1ULL << 32;
}

/*
 * The verifier walks the rest of a program again for each set of bounds that it knows a variable to
 * have, and from Linux 6.7 for each round of a callback. It knows none for what a helper has
 * written, so after a copy of *@object onto itself all the paths that led here go on as one.
 */
#define dwprof_forget(object) bpf_probe_read_kernel(object, sizeof(*(object)), object)

/* A global function is verified once, however many paths call it. It can take only numbers. */
#define DWPROF_VERIFIED_ONCE __weak __noinline

/* MAX_PID_NS_LEVEL in the kernel. */
#define DWPROF_MAX_PID_LEVEL 32

/* PROC_PID_INIT_INO: the inode of the machine's own PID namespace. */
#define DWPROF_FIRST_PID_NAMESPACE 0xeffffffcU

/* A struct pid has a number for its own namespace and for each above it, the machine's first. */
static __always_inline struct upid___dwprof *dwprof_number_at(struct pid___dwprof *pid, __u32 level)
{
	return (void *)((char *)&pid->numbers[0] +
			(__u64)level * bpf_core_type_size(struct upid___dwprof));
}

DWPROF_VERIFIED_ONCE __u32 dwprof_id_in_namespace(__u64 pid_address, __u32 namespace)
{
	struct pid___dwprof *pid = (void *)pid_address;
	__u32 level = BPF_CORE_READ(pid, level);

	for (__u32 i = 0; i <= DWPROF_MAX_PID_LEVEL && i <= level; i++) {
		struct upid___dwprof *number = dwprof_number_at(pid, i);

		if (BPF_CORE_READ(number, ns, ns.inum) == namespace)
			return BPF_CORE_READ(number, nr);
	}
	return 0;
}

/* The id of @task in the PID namespace with inode @namespace, or 0 if it is not visible there. */
static __always_inline __u32 dwprof_task_id(struct task_struct___dwprof *task, __u32 namespace)
{
	return dwprof_id_in_namespace((__u64)BPF_CORE_READ(task, thread_pid), namespace);
}

/* In the unified hierarchy; 0 if the kernel has no cgroups. */
static __always_inline __u64 dwprof_cgroup_id(struct task_struct___dwprof *task)
{
	if (!bpf_core_field_exists(task->cgroups))
		return 0;
	return BPF_CORE_READ(task, cgroups, dfl_cgrp, kn, id);
}
