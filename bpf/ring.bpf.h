/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Moves a record from its job to a ring buffer.
 *
 * A small one is completed in the job and copied out. A large one is worth copying only once, into
 * memory that is reserved in the ring. Before Linux 5.19 the size of that must be a constant, so it
 * is the next in a series.
 */
#pragma once

#include "copy.bpf.h"

/* In blocks. The last holds the largest stack, with any head. */
#define DWPROF_FOR_EACH_RESERVATION(f) f(2) f(3) f(4) f(6) f(8) f(12) f(16) f(24) f(32) f(48) f(66)

/* What the parts before the body take at the most, unless the stack is a runtime's deepest. */
#define DWPROF_USUAL_HEAD_SIZE (32 << 10)

/*
 * How much of a stack may be copied now. A deep one leaves a sixteenth of the ring to others. Once
 * the ring is three quarters full each gets a page, so that stack bytes are lost before samples.
 */
DWPROF_VERIFIED_ONCE __u32 dwprof_ring_room(__u64 ring_size, __u64 held, __u32 stack_bytes)
{
	__u64 room = ring_size - ring_size / 16 - held, size = DWPROF_BLOCK_SIZE;

	if (held >= ring_size / 4 * 3)
		return stack_bytes < DWPROF_PAGE_SIZE ? stack_bytes : DWPROF_PAGE_SIZE;
#define DWPROF_TAKE_IF_ROOM(blocks)               \
	if (DWPROF_BLOCK_SIZE * (blocks) <= room) \
		size = DWPROF_BLOCK_SIZE * (blocks);
	DWPROF_FOR_EACH_RESERVATION(DWPROF_TAKE_IF_ROOM)
	size -= DWPROF_USUAL_HEAD_SIZE;
	room = room < size ? room : size;
	return room < stack_bytes ? room : stack_bytes;
}

/*
 * To wake the reader costs as much as ten samples, so that waits until @ring holds @wakeup_bytes.
 * If that is 0, the kernel decides.
 */
DWPROF_VERIFIED_ONCE __u64 dwprof_wakeup_flags(__u64 held, __u32 wakeup_bytes)
{
	if (!wakeup_bytes)
		return 0;
	return held >= wakeup_bytes ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP;
}

/* Completes a small record in the job. The reader expects a ring to be in the order of time. */
static __always_inline void dwprof_complete(const struct dwprof_thread *thread)
{
	dwprof_copy_block(thread);
	thread->job->record.time_ns = bpf_ktime_get_ns();
}

/* These two fail if there is no room. The record has @size, and follows @fields_size bytes. */
static __always_inline int dwprof_output_small(const struct dwprof_thread *thread, void *ring,
					       const __u64 fields_size, __u64 size,
					       __u32 wakeup_bytes)
{
	__u64 flags;

	dwprof_complete(thread);
	flags = dwprof_wakeup_flags(bpf_ringbuf_query(ring, BPF_RB_AVAIL_DATA) + size,
				    wakeup_bytes);
	DWPROF_OPAQUE(size);
	return size <= DWPROF_BLOCK_SIZE &&
	       !bpf_ringbuf_output(ring, thread->job->bytes - fields_size, fields_size + size,
				   flags);
}

/* The memory that has been reserved for a large record. */
struct dwprof_reservation {
	const struct dwprof_thread *thread;
	__u8 *record;
	__u64 last_block; /* its offset */
};

/* Copies the next block of the body. Returns 1 if there is none. */
static __always_inline long dwprof_output_block(__u32 index,
						const struct dwprof_reservation *reserved)
{
	const struct dwprof_thread *thread = reserved->thread;
	const struct dwprof_copy *copy = &thread->job->now.copy;
	const __u64 size = dwprof_next_block(thread);
	__u64 offset = copy->position;

	DWPROF_OPAQUE(offset);
	if (size > DWPROF_BLOCK_SIZE || offset > reserved->last_block)
		return 1;
	if (!copy->direct_size ||
	    dwprof_read_user(thread, copy->address, reserved->record + offset, size)) {
		dwprof_copy_block(thread);
		bpf_probe_read_kernel(reserved->record + offset, size, dwprof_spare(thread));
	}
	return 0;
}

static __always_inline void dwprof_output_body(struct dwprof_reservation reserved, __u64 blocks)
{
#ifdef DWPROF_OTHER_THREADS
	/* Without global functions, all that a round calls would be verified for each round. */
	bpf_loop(blocks, dwprof_output_block, &reserved, 0);
#else
#pragma nounroll
	for (__u64 i = 0; i < blocks; i++) {
		if (dwprof_output_block(i, &reserved))
			break;
	}
#endif
}

/* @blocks is a constant. */
static __always_inline int dwprof_output_blocks(const struct dwprof_thread *thread, void *ring,
						const __u64 fields_size, const __u64 blocks,
						__u32 wakeup_bytes)
{
	struct dwprof_job *job = thread->job;
	__u8 *to = bpf_ringbuf_reserve(ring, fields_size + blocks * DWPROF_BLOCK_SIZE, 0);

	if (!to)
		return 0;
	job->record.time_ns = bpf_ktime_get_ns();
	dwprof_output_body((struct dwprof_reservation){ thread, to + fields_size,
							(blocks - 1) * DWPROF_BLOCK_SIZE },
			   blocks);
	/* The head comes last, since it has the flags of the pages that could not be read. */
	bpf_probe_read_kernel(to, fields_size + job->now.head_size % DWPROF_BLOCK_SIZE,
			      job->bytes - fields_size);
	bpf_ringbuf_submit(
		to, dwprof_wakeup_flags(bpf_ringbuf_query(ring, BPF_RB_AVAIL_DATA), wakeup_bytes));
	return 1;
}

/* The verifier follows each size that can be reached, which @max_body_size keeps few. */
static __always_inline int dwprof_output_large(const struct dwprof_thread *thread, void *ring,
					       const __u64 fields_size, __u64 size,
					       __u64 max_body_size, __u32 wakeup_bytes)
{
	const __u64 most = max_body_size / DWPROF_BLOCK_SIZE + 2;

#define DWPROF_TRY_BLOCKS(blocks)                                     \
	if (size <= DWPROF_BLOCK_SIZE * (blocks) || most <= (blocks)) \
		return dwprof_output_blocks(thread, ring, fields_size, blocks, wakeup_bytes);
	DWPROF_FOR_EACH_RESERVATION(DWPROF_TRY_BLOCKS)
	return 0;
}
