/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * The memory that a record is written to: a reservation in a ring buffer, or a map's value.
 *
 * No other file reserves memory or uses a dynptr. A reservation whose size is not a constant needs
 * Linux 5.19.
 */
#pragma once

#include "kernel.bpf.h"

/* A record's memory, and the state of the copy that is filling it from its start. */
struct dwprof_writer {
	struct bpf_dynptr memory;
	struct task_struct___dwprof *task; /* the thread that is being read */
	__u64 address;			   /* of what is to be read next */
	__u32 left;			   /* bytes or frames still to be read */
	__u32 offset;			   /* where they go */
	__u32 missing_offset;		   /* of the flags of pages that could not be read */
};

/* Gives @size bytes of the memory, or NULL if it has too few. @size must be a constant. */
static __always_inline void *dwprof_slice(struct dwprof_writer *writer, __u32 offset, __u32 size)
{
	return bpf_dynptr_data(&writer->memory, offset, size);
}

static __always_inline void dwprof_write(struct dwprof_writer *writer, __u32 offset,
					 const void *from, __u32 size)
{
	bpf_dynptr_write(&writer->memory, offset, (void *)from, size, 0);
}

static __always_inline void dwprof_use_map_value(struct dwprof_writer *writer, void *bytes,
						 __u32 size)
{
	bpf_dynptr_from_mem(bytes, size, 0, &writer->memory);
}

/* If @ring is full, every slice is NULL. Even then the reservation has to be discarded. */
static __always_inline void dwprof_reserve(struct dwprof_writer *writer, void *ring, __u32 size)
{
	bpf_ringbuf_reserve_dynptr(ring, size, 0, &writer->memory);
}

static __always_inline void dwprof_discard(struct dwprof_writer *writer)
{
	bpf_ringbuf_discard_dynptr(&writer->memory, BPF_RB_NO_WAKEUP);
}

/*
 * To wake the reader costs as much as ten samples, so that waits until @ring holds @wakeup_bytes.
 * If that is 0, the kernel decides.
 */
static __always_inline void dwprof_submit(struct dwprof_writer *writer, void *ring,
					  __u32 wakeup_bytes)
{
	__u64 flags = 0;

	if (wakeup_bytes && bpf_ringbuf_query(ring, BPF_RB_AVAIL_DATA) >= wakeup_bytes)
		flags = BPF_RB_FORCE_WAKEUP;
	else if (wakeup_bytes)
		flags = BPF_RB_NO_WAKEUP;
	bpf_ringbuf_submit_dynptr(&writer->memory, flags);
}
