/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Copies the body of a record, which follows all its other parts: the bytes of the user stacks, or
 * their chain of return addresses. It goes block by block.
 */
#pragma once

#include "uprobes.bpf.h"

/* How many frames one call of dwprof_count_frames() follows. */
#define DWPROF_FRAMES_PER_COUNT 4096

/* Enough for a block that is read page by page, after a failed try at each of its pieces. */
#define DWPROF_MAX_PIECES 64

/* What dwprof_next_block() gives after the last. */
#define DWPROF_NO_BLOCK (DWPROF_BLOCK_SIZE + 1)

static __always_inline __u32 dwprof_align(__u32 size)
{
	return (size + 7) & ~7U;
}

static __always_inline __u32 dwprof_size_of(const struct dwprof_job *job)
{
	return job->now.head_size + job->now.body_size;
}

/* Moves up one frame record, and gives its return address; or 0 at the end. */
static __always_inline __u64 dwprof_follow(const struct dwprof_thread *thread)
{
	struct dwprof_copy *copy = &thread->job->now.copy;
	__u64 record[2];

	if (!copy->address || dwprof_read_user(thread, copy->address, record, sizeof(record)))
		return 0;
	if (dwprof_is_32_bit(thread->job)) {
		record[1] = record[0] >> 32;
		record[0] = (__u32)record[0];
	}
	record[0] = dwprof_untag(record[0]);
	copy->address = record[0] > copy->address ? record[0] : 0;
	return record[1];
}

DWPROF_STEP(dwprof_count_frame, void, unused)
{
	struct dwprof_progress *now = &thread->job->now;

	if (!now->copy.left || !dwprof_follow(thread)) {
		now->copy.left = 0;
		return 1;
	}
	now->copy.left--;
	now->chain_depth++;
	return 0;
}

/* Returns whether there may be more. */
DWPROF_FUNCTION(dwprof_count_frames)
{
	DWPROF_REPEAT(thread, dwprof_count_frame, 0, DWPROF_FRAMES_PER_COUNT,
		      DWPROF_FRAMES_PER_COUNT);
	return thread->job->now.copy.left;
}

/* The kernel's own walk would stop at kernel.perf_event_max_stack. */
static __always_inline void dwprof_measure_chain(const struct dwprof_thread *thread,
						 __u64 max_depth)
{
	struct dwprof_job *job = thread->job;

	job->now.chain_depth = 1;
	job->now.copy.address = job->registers.fp;
	job->now.copy.left = max_depth;
#pragma nounroll
	for (__u64 depth = 0; depth < max_depth; depth += DWPROF_FRAMES_PER_COUNT) {
		if (!dwprof_count_frames(thread))
			break;
	}
	job->now.body_size = job->now.chain_depth * sizeof(__u64);
}

/* Where the present position is in the job. Up to a piece may be written there. */
static __always_inline void *dwprof_copy_target(struct dwprof_job *job, __u32 position)
{
	__u64 offset = position + job->now.copy.shift;

	DWPROF_OPAQUE(offset);
	return job->bytes + offset % (2 * DWPROF_BLOCK_SIZE);
}

DWPROF_STEP(dwprof_copy_frame, void, unused)
{
	struct dwprof_job *job = thread->job;
	struct dwprof_copy *copy = &job->now.copy;
	const __u64 slot = copy->address + sizeof(__u64);
	__u64 address = job->now.first_caller;

	if (copy->position == job->now.head_size)
		address = job->registers.pc;
	else if (address)
		job->now.first_caller = 0;
	else
		address = dwprof_true_return(thread->task, slot, dwprof_follow(thread));
	*(__u64 *)dwprof_copy_target(job, copy->position) = address;
	copy->position += sizeof(address);
	return 0;
}

DWPROF_FUNCTION(dwprof_copy_frames)
{
	const struct dwprof_copy *copy = &thread->job->now.copy;

	DWPROF_REPEAT(thread, dwprof_copy_frame, 0, (copy->end - copy->position) / sizeof(__u64),
		      DWPROF_BLOCK_SIZE / sizeof(__u64));
	return 0;
}

static __always_inline __u64 dwprof_block_bit(const struct dwprof_copy *copy)
{
	return 1ULL << copy->position / DWPROF_BLOCK_SIZE % 64;
}

/* A read that fails costs as much as one that succeeds, so a likely failure is not tried. */
static __always_inline int dwprof_expects_hole(const struct dwprof_job *job)
{
	return ((job->previous_holes | job->now.copy.holes << 1) &
		dwprof_block_bit(&job->now.copy)) != 0;
}

static __always_inline void dwprof_advance(struct dwprof_copy *copy, __u32 size)
{
	copy->address += size;
	copy->position += size;
	copy->left -= size;
}

static __always_inline void dwprof_enter_range(struct dwprof_job *job)
{
	struct dwprof_copy *copy = &job->now.copy;
	const struct dwprof_range *range =
		&job->record.ranges[copy->next_range++ % DWPROF_MAX_RANGES];

	copy->address = range->address;
	copy->position = range->bytes.offset;
	copy->left = range->bytes.size;
	copy->flags = range->missing.offset - range->address / DWPROF_PAGE_SIZE;
}

/* Goes back over the words just copied, and restores return addresses that uretprobes replaced. */
DWPROF_STEP(dwprof_restore_return, void, unused)
{
	const struct dwprof_copy *copy = &thread->job->now.copy;
	const __u32 back = (index + 1) * sizeof(__u64) + copy->address % sizeof(__u64);
	__u64 *word = dwprof_copy_target(thread->job, copy->position - back);

	/* The trampoline is at the start of a page. */
	if (*word && *word % DWPROF_PAGE_SIZE == 0)
		*word = dwprof_true_return(thread->task, copy->address - back, *word);
	return 0;
}

/*
 * Large untouched locals leave absent pages in a live stack, and a read that meets one fails as a
 * whole. The rest of the block is then read page by page. A failed read leaves zeros.
 */
DWPROF_FUNCTION(dwprof_copy_piece)
{
	struct dwprof_job *job = thread->job;
	struct dwprof_copy *copy = &job->now.copy;
	__u64 size = DWPROF_PIECE_SIZE;

	if (copy->is_by_page)
		size = DWPROF_PAGE_SIZE - copy->address % DWPROF_PAGE_SIZE;
	if (size > copy->left)
		size = copy->left;
	if (size > copy->end - copy->position)
		size = copy->end - copy->position;
	DWPROF_OPAQUE(size);
	if (size > DWPROF_PIECE_SIZE)
		return 0;
	if (dwprof_read_user(thread, copy->address, dwprof_copy_target(job, copy->position),
			     size)) {
		const __u32 flag = copy->flags + copy->address / DWPROF_PAGE_SIZE;

		if (!copy->is_by_page) {
			copy->is_by_page = 1;
			return 0;
		}
		*(__u8 *)dwprof_at(job, flag) = 1;
		copy->holes |= dwprof_block_bit(copy);
	}
	dwprof_advance(copy, size);
	return size;
}

DWPROF_STEP(dwprof_copy_next_piece, void, unused)
{
	struct dwprof_copy *copy = &thread->job->now.copy;
	__u64 size;

	if (copy->position >= copy->end)
		return 1;
	if (!copy->left) {
		dwprof_enter_range(thread->job);
		return 0;
	}
	size = dwprof_copy_piece(thread);
	if (size >= sizeof(__u64) && dwprof_first_return(thread->task))
		DWPROF_REPEAT(thread, dwprof_restore_return, 0,
			      (size - copy->address % sizeof(__u64)) / sizeof(__u64),
			      DWPROF_PIECE_SIZE / sizeof(__u64));
	return 0;
}

/* Copies the present block into the job. */
DWPROF_FUNCTION(dwprof_copy_block)
{
	struct dwprof_progress *now = &thread->job->now;

	if (now->chain_depth)
		return dwprof_copy_frames(thread);
	now->copy.is_by_page = now->copy.direct_size || dwprof_expects_hole(thread->job);
	now->copy.direct_size = 0;
	DWPROF_REPEAT(thread, dwprof_copy_next_piece, 0, DWPROF_MAX_PIECES, DWPROF_MAX_PIECES);
	return 0;
}

/*
 * Goes on to the next block of a large record, and gives its size. The first is short of the head.
 * Most can be read straight from the thread. Any other is copied into the job's spare block first.
 */
DWPROF_FUNCTION(dwprof_next_block)
{
	struct dwprof_job *job = thread->job;
	struct dwprof_copy *copy = &job->now.copy;
	__u32 size;

	dwprof_advance(copy, copy->direct_size);
	if (copy->position >= dwprof_size_of(job))
		return DWPROF_NO_BLOCK;
	size = DWPROF_BLOCK_SIZE - copy->position % DWPROF_BLOCK_SIZE;
	if (size > dwprof_size_of(job) - copy->position)
		size = dwprof_size_of(job) - copy->position;
	copy->end = copy->position + size;
	copy->shift = DWPROF_BLOCK_SIZE - copy->position;
	copy->direct_size = 0;
	if (size <= copy->left && !dwprof_expects_hole(job) && !dwprof_first_return(thread->task))
		copy->direct_size = size;
	return size;
}

/* Once the head is complete: says in the record where the body is, and begins its first block. */
DWPROF_FUNCTION(dwprof_begin_body)
{
	struct dwprof_job *job = thread->job;
	struct dwprof_progress *now = &job->now;

	now->head_size = dwprof_align(now->head_size);
	now->copy = (struct dwprof_copy){ .address = job->registers.fp,
					  .position = now->head_size,
					  .end = dwprof_size_of(job) };
	job->record.user_chain =
		(struct dwprof_part){ now->head_size, now->chain_depth * sizeof(__u64) };
#pragma unroll
	for (int i = 0; i < DWPROF_MAX_RANGES; i++)
		job->record.ranges[i].bytes.offset += now->head_size;
	if (job->record.range_count)
		dwprof_enter_range(job);
	return dwprof_size_of(job);
}

/* Lists the extents in the record, with offsets from the body's start, and clears their flags. */
DWPROF_FUNCTION(dwprof_list_ranges)
{
	struct dwprof_job *job = thread->job;
	struct dwprof_progress *now = &job->now;
	__u64 flags_size;

#pragma unroll
	for (int i = 0; i < DWPROF_EXTENT_COUNT; i++) {
		const struct dwprof_extent extent = now->extents.each[i];
		const __u32 pages =
			(extent.start % DWPROF_PAGE_SIZE + extent.size + DWPROF_PAGE_SIZE - 1) /
			DWPROF_PAGE_SIZE;

		if (!extent.size)
			continue;
		now->body_size = dwprof_align(now->body_size);
		job->record.ranges[job->record.range_count++ % DWPROF_MAX_RANGES] =
			(struct dwprof_range){ .address = extent.start,
					       .bytes = { now->body_size, extent.size },
					       .missing = { now->head_size, pages } };
		now->body_size += extent.size;
		now->head_size += dwprof_align(pages);
	}
	job->record.live_bytes = now->extents.live_bytes;
	flags_size = now->head_size - sizeof(job->record);
	DWPROF_OPAQUE(flags_size);
	if (flags_size <= sizeof(job->zeros))
		bpf_probe_read_kernel(&job->record + 1, flags_size, job->zeros);
	return 0;
}
