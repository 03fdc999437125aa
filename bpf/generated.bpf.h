/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Copies the generated code that a sample is in, which may be replaced before it is unwound: that
 * around the program counter, and around the first few words of the stack that point into such
 * code.
 */
#pragma once

#include "bpf/common.bpf.h"
#include "bpf/generated.h"

/* Analysis mostly looks ahead, so most of an excerpt comes after its address. */
#define GENERATED_BYTES_BEFORE 184
#define GENERATED_SEARCHED_WORDS 256

/* On arm64 a saved return address may have a signature above these bits. */
#define GENERATED_ADDRESS_MASK ((1ULL << 48) - 1)
#define GENERATED_LINK_REGISTER 30

/* By process id. User space fills it as it learns of mappings. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, GENERATED_MAX_PROCESSES);
	__type(key, __u32);
	__type(value, struct generated_regions);
} generated SEC(".maps");

struct generated_search {
	struct dwprof_writer *writer;
	const struct generated_regions *regions;
	__u32 stack_offset; /* in the writer's memory */
	__u32 end_offset;   /* of the room for excerpts */
};

static __always_inline void generated_copy(struct dwprof_writer *writer, __u64 address)
{
	struct generated_excerpt *excerpt = dwprof_slice(writer, writer->offset, sizeof(*excerpt));
	__u64 page = address / DWPROF_PAGE_SIZE * DWPROF_PAGE_SIZE;
	__u64 start = address - GENERATED_BYTES_BEFORE;

	if (!excerpt)
		return;
	if (dwprof_read_user(writer->task, start, excerpt->bytes, GENERATED_EXCERPT_SIZE)) {
		/* The neighbouring page is not there. */
		start = start < page ? page : page + DWPROF_PAGE_SIZE - GENERATED_EXCERPT_SIZE;
		if (dwprof_read_user(writer->task, start, excerpt->bytes, GENERATED_EXCERPT_SIZE))
			return;
	}
	excerpt->address = start;
	writer->offset += sizeof(*excerpt);
}

static __always_inline void generated_copy_if_known(struct generated_search *search, __u64 word)
{
	__u64 address = word & GENERATED_ADDRESS_MASK;

#pragma unroll
	for (int i = 0; i < GENERATED_REGION_COUNT; i++) {
		if (address >= search->regions->each[i].start &&
		    address < search->regions->each[i].end) {
			generated_copy(search->writer, address);
			break;
		}
	}
}

static long generated_check_word(__u32 index, struct generated_search *search)
{
	struct dwprof_writer *writer = search->writer;
	const __u64 *word =
		dwprof_slice(writer, search->stack_offset + index * sizeof(*word), sizeof(*word));

	if (!word || writer->offset >= search->end_offset)
		return 1;
	generated_copy_if_known(search, *word);
	return 0;
}

static __always_inline int generated_is_in_program(struct task_struct___dwprof *task, __u64 address)
{
	return address >= BPF_CORE_READ(task, mm, start_code) &&
	       address < BPF_CORE_READ(task, mm, end_code);
}

/*
 * The excerpts fit in what the kernel's chain leaves of the page to spare. A process's first
 * samples come before its regions are known, so the leaf's code is copied even if it may be a
 * library's.
 */
static __always_inline void generated_add_excerpts(struct dwprof_job *job,
						   struct dwprof_record *record)
{
	struct dwprof_writer *writer = &job->writer;
	const __u32 pid = record->pid, words = record->ranges[0].bytes.size / sizeof(__u64);
	struct generated_search search = {
		.writer = writer,
		.regions = bpf_map_lookup_elem(&generated, &pid),
		.stack_offset = record->ranges[0].bytes.offset,
		.end_offset =
			writer->offset + GENERATED_MAX_EXCERPTS * sizeof(struct generated_excerpt),
	};

	if (!record->range_count)
		return;
	record->payload.offset = writer->offset;
	if (!generated_is_in_program(writer->task, job->registers.pc))
		generated_copy(writer, job->registers.pc);
	/* A leaf need not store its return address. */
	if (search.regions && !DWPROF_CALL_PUSHES)
		generated_copy_if_known(&search, record->registers[GENERATED_LINK_REGISTER]);
	if (search.regions)
		bpf_loop(words < GENERATED_SEARCHED_WORDS ? words : GENERATED_SEARCHED_WORDS,
			 generated_check_word, &search, 0);
	record->payload.size = writer->offset - record->payload.offset;
}
