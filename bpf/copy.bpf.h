/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Copies a thread's stacks into a record: their bytes, or their chains of return addresses. */
#pragma once

#include "buffer.bpf.h"
#include "extent.bpf.h"
#include "uprobes.bpf.h"

#define DWPROF_MAX_KERNEL_DEPTH 128

static __always_inline __u32 dwprof_align(__u32 size)
{
	return (size + 7) & ~7U;
}

static __always_inline __u32 dwprof_page_count(struct dwprof_extent extent)
{
	return (extent.start % DWPROF_PAGE_SIZE + extent.size + DWPROF_PAGE_SIZE - 1) /
	       DWPROF_PAGE_SIZE;
}

/*
 * Large untouched locals leave absent pages in a live stack, and a read that meets one fails as a
 * whole. So each page is read alone. A failed read leaves zeros.
 */
static long dwprof_copy_page(__u32 index, struct dwprof_writer *writer)
{
	void *to = dwprof_slice(writer, writer->offset, DWPROF_PAGE_SIZE);
	__u64 size = DWPROF_PAGE_SIZE - writer->address % DWPROF_PAGE_SIZE;
	__u8 is_missing;

	if (size > writer->left)
		size = writer->left;
	/* The compiler would drop the test of a bound that the verifier needs. */
	asm volatile("" : "+r"(size));
	if (!to || size > DWPROF_PAGE_SIZE)
		return 1;
	is_missing = dwprof_read_user(writer->task, writer->address, to, size) != 0;
	dwprof_write(writer, writer->missing_offset + index, &is_missing, 1);
	writer->address += size;
	writer->offset += size;
	writer->left -= size;
	return 0;
}

/* Goes back over the words just copied, and restores return addresses that uretprobes replaced. */
static long dwprof_restore_return(__u32 index, struct dwprof_writer *writer)
{
	__u32 back = (index + 1) * sizeof(__u64) + writer->address % sizeof(__u64);
	__u64 *word = dwprof_slice(writer, writer->offset - back, sizeof(*word));

	/* The trampoline is at the start of a page. */
	if (word && *word && *word % DWPROF_PAGE_SIZE == 0)
		*word = dwprof_true_return(writer->task, writer->address - back, *word);
	return 0;
}

static __always_inline void dwprof_copy_range(struct dwprof_writer *writer,
					      struct dwprof_extent extent,
					      struct dwprof_range *range)
{
	__u32 pages = dwprof_page_count(extent);

	range->address = extent.start;
	range->missing = (struct dwprof_part){ writer->offset, pages };
	range->bytes = (struct dwprof_part){ writer->offset + dwprof_align(pages), extent.size };
	writer->address = extent.start;
	writer->left = extent.size;
	writer->missing_offset = writer->offset;
	writer->offset += dwprof_align(pages);
	bpf_loop(pages, dwprof_copy_page, writer, 0);
	if (dwprof_first_return(writer->task))
		bpf_loop(extent.size / sizeof(__u64), dwprof_restore_return, writer, 0);
	writer->offset = dwprof_align(writer->offset);
}

static __always_inline __u32 dwprof_ranges_size(const struct dwprof_extents *extents)
{
	__u32 size = 0;

#pragma unroll
	for (int i = 0; i < DWPROF_EXTENT_COUNT; i++)
		size += dwprof_align(dwprof_page_count(dwprof_extent_at(extents, i))) +
			dwprof_align(extents->sizes[i]);
	return size;
}

static __always_inline void dwprof_copy_ranges(struct dwprof_writer *writer,
					       const struct dwprof_extents *extents,
					       struct dwprof_record *record)
{
	__u32 count = 0;

#pragma unroll
	for (int i = 0; i < DWPROF_EXTENT_COUNT; i++) {
		if (extents->sizes[i])
			dwprof_copy_range(writer, dwprof_extent_at(extents, i),
					  &record->ranges[count++]);
	}
	record->range_count = count;
	record->live_bytes = extents->live_bytes;
}

/* Moves up one frame record, and gives its return address; or 0 at the end. */
static __always_inline __u64 dwprof_follow(struct dwprof_writer *writer)
{
	__u64 record[2];

	if (!writer->address ||
	    dwprof_read_user(writer->task, writer->address, record, sizeof(record)))
		return 0;
	if (dwprof_is_32_bit(writer->task, writer->address)) {
		record[1] = record[0] >> 32;
		record[0] = (__u32)record[0];
	}
	record[0] = dwprof_untag(record[0]);
	writer->address = record[0] > writer->address ? record[0] : 0;
	return record[1];
}

static long dwprof_count_frame(__u32 index, struct dwprof_writer *writer)
{
	if (!dwprof_follow(writer))
		return 1;
	writer->left++;
	return 0;
}

static __always_inline void dwprof_write_address(struct dwprof_writer *writer, __u64 address)
{
	dwprof_write(writer, writer->offset, &address, sizeof(address));
	writer->offset += sizeof(address);
}

static long dwprof_copy_frame(__u32 index, struct dwprof_writer *writer)
{
	__u64 address = writer->address + sizeof(__u64);

	dwprof_write_address(writer,
			     dwprof_true_return(writer->task, address, dwprof_follow(writer)));
	return 0;
}

/* The kernel's own walk would stop at kernel.perf_event_max_stack. */
static __always_inline void dwprof_copy_chain(struct dwprof_writer *writer,
					      const struct dwprof_registers *registers,
					      struct dwprof_part *chain)
{
	*chain = (struct dwprof_part){ writer->offset, (1 + writer->left) * sizeof(__u64) };
	writer->address = registers->fp;
	dwprof_write_address(writer, registers->pc);
	bpf_loop(writer->left, dwprof_copy_frame, writer, 0);
}

static __always_inline void dwprof_copy_kernel_chain(void *context, struct dwprof_writer *writer,
						     struct dwprof_part *chain)
{
	const __u32 room = DWPROF_MAX_KERNEL_DEPTH * sizeof(__u64);
	void *to = dwprof_slice(writer, writer->offset, room);
#ifdef DWPROF_OTHER_THREADS
	long size = to ? bpf_get_task_stack((void *)writer->task, to, room, 0) : 0;
#else
	long size = to ? bpf_get_stack(context, to, room, 0) : 0;
#endif

	*chain = (struct dwprof_part){ writer->offset, size > 0 ? size : 0 };
	writer->offset += chain->size;
}
