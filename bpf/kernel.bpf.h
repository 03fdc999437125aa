/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * The few fields of the kernel's structs that the programs read. libbpf finds their offsets in the
 * running kernel's BTF, ignoring the suffix "___dwprof", so the build needs no kernel's headers and
 * a program may include vmlinux.h as well.
 *
 * For a kernel without BTF, dwprof finds the offsets itself (sampler/bpf/calibration.h). A field
 * that it does not find must be read only under bpf_core_field_exists().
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

struct vm_struct___dwprof {
	unsigned long size; /* with a guard page */
	unsigned int nr_pages;
};

struct pt_regs___dwprof {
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
	void *stack;				  /* the kernel's */
	struct vm_struct___dwprof *stack_vm_area; /* only with CONFIG_VMAP_STACK */
	unsigned int kasan_depth;		  /* only where KASAN doubles that stack */
	unsigned int flags;
	unsigned int in_execve : 1;
	struct mm_struct___dwprof *mm;
	struct task_struct___dwprof *group_leader;
	struct task_struct___dwprof *real_parent;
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

/* No kernel has this type, so it exists only after calibration. */
struct dwprof_calibrated {
	char user_registers; /* its offset is theirs in a kernel stack */
	char has_cgroups;
};

#pragma clang attribute pop

#define DWPROF_IS_CALIBRATED bpf_core_type_exists(struct dwprof_calibrated)

enum bpf_func_id___dwprof {
	BPF_FUNC_task_pt_regs___dwprof
};

/* From Linux 5.15. The verifier ignores an unknown helper where it is never reached. */
#define DWPROF_HAS_TASK_HELPERS \
	bpf_core_enum_value_exists(enum bpf_func_id___dwprof, BPF_FUNC_task_pt_regs___dwprof)

#define DWPROF_USUAL_KERNEL_STACK (16 << 10)

static __always_inline struct task_struct___dwprof *dwprof_current_task(void)
{
	return DWPROF_HAS_TASK_HELPERS ? (void *)bpf_get_current_task_btf()
				       : (void *)bpf_get_current_task();
}

static __always_inline __u64 dwprof_kernel_stack_size(struct task_struct___dwprof *task)
{
	__u64 pages;

	if (!bpf_core_field_exists(task->stack_vm_area))
		return DWPROF_USUAL_KERNEL_STACK << bpf_core_field_exists(task->kasan_depth);
	pages = BPF_CORE_READ(task, stack_vm_area, nr_pages);
	return BPF_CORE_READ(task, stack_vm_area, size) / (pages + 1) * pages;
}

/* The struct pt_regs that @task left user space with, which lies at the top of its kernel stack. */
static __always_inline const void *dwprof_user_registers(struct task_struct___dwprof *task)
{
	if (DWPROF_HAS_TASK_HELPERS)
		return (void *)bpf_task_pt_regs((void *)task);
	if (DWPROF_IS_CALIBRATED) {
		struct dwprof_calibrated *stack = BPF_CORE_READ(task, stack);

		return &stack->user_registers;
	}
	return (char *)BPF_CORE_READ(task, stack) + dwprof_kernel_stack_size(task) -
	       bpf_core_type_size(struct pt_regs___dwprof);
}

/* The thread that is being sampled. This lives in registers, where the verifier knows its types. */
struct dwprof_thread {
	struct dwprof_job *job; /* see job.bpf.h */
	struct task_struct___dwprof *task;
	__u32 slot; /* of the job */
};

/*
 * Leaves zeros if it fails. A sleepable program may define DWPROF_OTHER_THREADS, and then read any
 * @thread that does not run meanwhile. Otherwise that is the current one.
 */
static __always_inline long dwprof_read_user(const struct dwprof_thread *thread, __u64 address,
					     void *to, __u32 size)
{
#ifdef DWPROF_OTHER_THREADS
	return bpf_copy_from_user_task(to, size, (void *)address, (void *)thread->task, 0);
#else
	return bpf_probe_read_user(to, size, (void *)address);
#endif
}

static __always_inline __u64 dwprof_kernel_word(const void *address)
{
	__u64 word;

	bpf_probe_read_kernel(&word, sizeof(word), address);
	return word;
}

/*
 * The verifier walks the rest of a function again for each set of bounds that it knows a variable
 * to have. It knows none for what a helper has written, so after a copy of *@object onto itself all
 * the paths that led here go on as one.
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

#pragma nounroll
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

/* In the unified hierarchy; 0 if it is not known. */
static __always_inline __u64 dwprof_cgroup_id(struct task_struct___dwprof *task)
{
	const struct dwprof_calibrated *calibrated = 0;

	if (bpf_core_field_exists(task->cgroups))
		return BPF_CORE_READ(task, cgroups, dfl_cgrp, kn, id);
	if (bpf_core_field_exists(calibrated->has_cgroups) && (__u64)task == bpf_get_current_task())
		return bpf_get_current_cgroup_id();
	return 0;
}
