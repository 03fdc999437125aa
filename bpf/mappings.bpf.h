/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Finds the mapping that holds an address, in the kernel's own tree of them. bpf_find_vma() would
 * need Linux 5.17, and a lock that is often busy. Without the lock the tree may change during the
 * search, so what is found is checked.
 */
#pragma once

#include "kernel.bpf.h"
#include "maple.h"

#define DWPROF_MAX_TREE_DEPTH 40

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct rb_node___dwprof {
	struct rb_node___dwprof *rb_left, *rb_right;
};

struct vm_area_struct___dwprof {
	unsigned long vm_start, vm_end;
	void *vm_mm;
	struct rb_node___dwprof vm_rb; /* before Linux 6.1 */
};

struct mm_struct___dwprof_mappings {
	struct {
		struct rb_node___dwprof *rb_node;
	} mm_rb; /* before Linux 6.1 */
	struct {
		void *ma_root;
	} mm_mt; /* from then on */
};

#pragma clang attribute pop

DWPROF_VERIFIED_ONCE __u64 dwprof_maple_child(__u64 pointer, __u64 address)
{
	const __u64 *pivots = (__u64 *)(pointer & -DWPROF_MAPLE_NODE_SIZE) + 1;
	const __u64 count = DWPROF_MAPLE_PIVOTS(pointer);
	__u64 i;

#pragma nounroll
	for (i = 0; i < count; i++) {
		__u64 last = dwprof_kernel_word(pivots + i);

		if (last >= address || !last)
			break;
	}
	return dwprof_kernel_word(pivots + count + i);
}

static __always_inline __u64 dwprof_search_maple(__u64 node, __u64 address)
{
#pragma nounroll
	for (int i = 0; i < DWPROF_MAX_MAPLE_DEPTH; i++) {
		const __u64 child = dwprof_maple_child(node, address);

		if (DWPROF_MAPLE_TYPE(node) == DWPROF_MAPLE_LEAF)
			return child;
		node = child;
	}
	return 0;
}

static __always_inline struct vm_area_struct___dwprof *dwprof_owner_of(__u64 node)
{
	struct vm_area_struct___dwprof *none = 0;

	return (void *)(node - __builtin_preserve_field_info(none->vm_rb, BPF_FIELD_BYTE_OFFSET));
}

/* Gives @node itself if the search ends there. */
DWPROF_VERIFIED_ONCE __u64 dwprof_red_black_child(__u64 node, __u64 address)
{
	struct vm_area_struct___dwprof *mapping = 0;

	if (!node || !bpf_core_field_exists(mapping->vm_rb))
		return node;
	mapping = dwprof_owner_of(node);
	if (address < BPF_CORE_READ(mapping, vm_start))
		return (__u64)BPF_CORE_READ(mapping, vm_rb.rb_left);
	if (address >= BPF_CORE_READ(mapping, vm_end))
		return (__u64)BPF_CORE_READ(mapping, vm_rb.rb_right);
	return node;
}

static __always_inline __u64 dwprof_search_red_black(__u64 node, __u64 address)
{
#pragma nounroll
	for (int i = 0; i < DWPROF_MAX_TREE_DEPTH; i++) {
		const __u64 child = dwprof_red_black_child(node, address);

		if (child == node)
			break;
		node = child;
	}
	return node ? (__u64)dwprof_owner_of(node) : 0;
}

DWPROF_VERIFIED_ONCE __u64 dwprof_find_mapping(__u64 mm_address, __u64 address)
{
	struct mm_struct___dwprof_mappings *mm = (void *)mm_address;

	if (bpf_core_field_exists(mm->mm_mt))
		return dwprof_search_maple((__u64)BPF_CORE_READ(mm, mm_mt.ma_root), address);
	if (bpf_core_field_exists(mm->mm_rb))
		return dwprof_search_red_black((__u64)BPF_CORE_READ(mm, mm_rb.rb_node), address);
	return 0;
}

/* 0 if no mapping was found. */
static __always_inline __u64 dwprof_mapping_end(struct task_struct___dwprof *task, __u64 address)
{
	void *mm = BPF_CORE_READ(task, mm);
	struct vm_area_struct___dwprof *mapping = (void *)dwprof_find_mapping((__u64)mm, address);
	__u64 end;

	if (!bpf_core_field_exists(mapping->vm_mm) || !mapping ||
	    BPF_CORE_READ(mapping, vm_mm) != mm || BPF_CORE_READ(mapping, vm_start) > address)
		return 0;
	end = BPF_CORE_READ(mapping, vm_end);
	return end > address ? end : 0;
}
