/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Chooses blocks by probes on an allocator, or passes on the preloaded library's choice. */
#pragma once

#include "bpf/calls.bpf.h"
#include "bpf/common.bpf.h"
#include "bpf/heap.h"

/* An id is a time and a CPU, and is apart from those that the preloaded library gives. */
#define HEAP_ID_CPUS 4096
#define HEAP_ID_BY_PROBE (1ULL << 63)

/* The ids of the chosen blocks that are live. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 1);
	__type(key, struct call_block);
	__type(value, __u64);
} heap_blocks SEC(".maps");

/* For each thread, the block that an allocator has returned since one was last called. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 1);
	__type(key, __u64);
	__type(value, __u64);
} heap_latest SEC(".maps");

/* A lost free makes a false leak, so frees do not compete with stacks for room. */
struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 1 << 16);
} heap_frees SEC(".maps");

static __always_inline __u32 heap_pid(void)
{
	struct task_struct___dwprof *task = (void *)bpf_get_current_task();

	return dwprof_task_id(BPF_CORE_READ(task, group_leader), config.pid_namespace);
}

static __noinline int heap_tell_free(const struct call_hit *hit, __u64 id)
{
	struct heap_free record = { .time_ns = bpf_ktime_get_ns(), .id = id };

	if (id == HEAP_UNWATCHED)
		return 0;
	record.pid = heap_pid();
	record.tid = dwprof_task_id((void *)bpf_get_current_task(), config.pid_namespace);
	if (bpf_ringbuf_output(&heap_frees, &record, sizeof(record), BPF_RB_NO_WAKEUP))
		dwprof_add(&hit->counters->lost_frees, 1);
	return 0;
}

/* Gives @id, or HEAP_UNWATCHED if there is no room. */
static __noinline __u64 heap_watch(const struct call_hit *hit, __u64 address, __u64 id)
{
	const struct call_block block = { heap_pid(), address };

	if (bpf_map_update_elem(&heap_blocks, &block, &id, BPF_ANY))
		return HEAP_UNWATCHED;
	dwprof_add(&hit->counters->watched_blocks, 1);
	return id;
}

/* Gives the id that the block at @address had, or HEAP_UNWATCHED. */
static __noinline __u64 heap_unwatch(const struct call_hit *hit, __u64 address)
{
	const struct call_block block = { heap_pid(), address };
	const __u64 *found = bpf_map_lookup_elem(&heap_blocks, &block);
	__u64 id;

	if (!found)
		return HEAP_UNWATCHED;
	id = *found;
	if (!bpf_map_delete_elem(&heap_blocks, &block))
		dwprof_add(&hit->counters->watched_blocks, -1);
	return id;
}

/*
 * A block that is being resized is not watched meanwhile, since another thread may get its address
 * before the call returns. A tail call of another allocator goes on with the same call.
 */
static __noinline int heap_begin(const struct call_hit *hit)
{
	const __u64 thread = bpf_get_current_pid_tgid();
	const struct call *open;
	struct call call;

	bpf_map_delete_elem(&heap_latest, &thread);
	open = call_find(hit);
	if (open && open->entry != call_hit_address(hit))
		return 0;
	call.size = call_argument(hit, CALL_COUNT) * call_argument(hit, CALL_SIZE);
	call.block_place = call_argument(hit, CALL_BLOCK_PLACE);
	call.old_block = call_argument(hit, CALL_BLOCK);
	call.old_id = call.old_block ? heap_unwatch(hit, call.old_block) : HEAP_UNWATCHED;
	call.is_counted = hit->site->is_enabled;
	if (call.old_id != HEAP_UNWATCHED)
		dwprof_add(&hit->counters->resizing, call.is_counted);
	dwprof_add(&hit->counters->allocating, call.is_counted);
	call_begin(hit, &call);
	return 0;
}

static __always_inline __u64 heap_new_block(const struct call_hit *hit, const struct call *call)
{
	const __u64 result = call_argument(hit, CALL_RESULT);
	__u64 block = 0;

	if (!call->block_place)
		return result;
	if ((__u32)result)
		return 0;
	bpf_probe_read_user(&block, sizeof(block), (void *)call->block_place);
	return hit->site->arguments[CALL_RESULT].size == sizeof(block) ? block : (__u32)block;
}

/* Of nested calls that return one block, as new and malloc do, only the innermost counts. */
static __noinline int heap_choose(struct call_hit *hit, __u64 block, __u64 size)
{
	const __u64 thread = bpf_get_current_pid_tgid();
	const __u64 *latest = bpf_map_lookup_elem(&heap_latest, &thread);
	__u64 interval;

	if (latest && *latest == block)
		return 0;
	bpf_map_update_elem(&heap_latest, &thread, &block, BPF_ANY);
	/* If a live block has this address, it was freed in some way that has no probe. */
	heap_tell_free(hit, heap_unwatch(hit, block));
	if (!hit->site->is_enabled || !filter_admits(&config))
		return 0;
	interval = heap_interval(hit->counters->sampled_bytes, probe_config.heap.least,
				 probe_config.heap.most);
	hit->period = heap_weigh(size, interval, bpf_get_prandom_u32());
	if (!hit->period)
		return 0;
	dwprof_add(&hit->counters->sampled_bytes, hit->period);
	hit->block_id = heap_watch(hit, block,
				   HEAP_ID_BY_PROBE | bpf_ktime_get_ns() * HEAP_ID_CPUS |
					   bpf_get_smp_processor_id() % HEAP_ID_CPUS);
	return 0;
}

/* realloc() keeps the old block if it fails. For a size of 0 it frees it, whatever it returns. */
static __noinline int heap_end(struct call_hit *hit)
{
	struct call call;
	__u64 block;

	if (!call_end(hit, &call))
		return 0;
	dwprof_add(&hit->counters->allocating, -call.is_counted);
	block = call.size ? heap_new_block(hit, &call) : 0;
	if (call.old_id != HEAP_UNWATCHED) {
		if (block || !call.size)
			heap_tell_free(hit, call.old_id);
		else if (heap_watch(hit, call.old_block, call.old_id) == HEAP_UNWATCHED)
			dwprof_add(&hit->counters->lost_frees, 1);
		dwprof_add(&hit->counters->resizing, -call.is_counted);
	}
	return block ? heap_choose(hit, block, call.size) : 0;
}

/* Any thread of a target's process may free a block, so it is the process that counts here. */
static __always_inline int heap_admits(void)
{
	return config.filter == SAMPLER_FILTER_THREADS || filter_admits(&config);
}

static __always_inline void heap_follow(struct call_hit *hit)
{
	const __u32 roles = hit->site->roles;

	if (roles & CALL_TELLS) {
		hit->block_id = call_argument(hit, CALL_BLOCK);
		hit->period = call_argument(hit, CALL_SIZE);
		if (!hit->period)
			heap_tell_free(hit, hit->block_id);
	} else if (roles & CALL_FREES) {
		heap_tell_free(hit, heap_unwatch(hit, call_argument(hit, CALL_BLOCK)));
	} else if (heap_admits()) {
		call_locate(hit);
		if (roles & CALL_BEGINS)
			heap_begin(hit);
		heap_end(hit);
	}
}
