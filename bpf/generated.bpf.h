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
	struct generated_regions regions;
	__u64 words[2 * GENERATED_SEARCHED_WORDS]; /* the second half is for the verifier */
};

static __always_inline void generated_copy(const struct dwprof_thread *thread, __u64 address)
{
	struct dwprof_job *job = thread->job;
	struct generated_excerpt *excerpt = dwprof_head_end(job);
	__u64 page = address / DWPROF_PAGE_SIZE * DWPROF_PAGE_SIZE;
	__u64 start = address - GENERATED_BYTES_BEFORE;

	if (dwprof_read_user(thread, start, excerpt->bytes, GENERATED_EXCERPT_SIZE)) {
		/* The neighbouring page is not there. */
		start = start < page ? page : page + DWPROF_PAGE_SIZE - GENERATED_EXCERPT_SIZE;
		if (dwprof_read_user(thread, start, excerpt->bytes, GENERATED_EXCERPT_SIZE))
			return;
	}
	excerpt->address = start;
	job->record.payload.size += dwprof_add_part(job, sizeof(*excerpt)).size;
}

static __always_inline void generated_copy_if_known(const struct dwprof_thread *thread,
						    const struct generated_regions *regions,
						    __u64 word)
{
	__u64 address = word & GENERATED_ADDRESS_MASK;

#pragma unroll
	for (int i = 0; i < GENERATED_REGION_COUNT; i++) {
		if (address >= regions->each[i].start && address < regions->each[i].end) {
			generated_copy(thread, address);
			break;
		}
	}
}

DWPROF_STEP(generated_check_word, struct generated_search, search)
{
	if (thread->job->record.payload.size >=
	    GENERATED_MAX_EXCERPTS * sizeof(struct generated_excerpt))
		return 1;
	generated_copy_if_known(thread, &search->regions,
				search->words[index % GENERATED_SEARCHED_WORDS]);
	return 0;
}

/* In two reads, since either page may be absent. */
static __always_inline void generated_read_words(const struct dwprof_thread *thread,
						 struct generated_search *search, __u64 address)
{
	const __u64 size = sizeof(search->words) / 2;
	__u64 first = DWPROF_PAGE_SIZE - address % DWPROF_PAGE_SIZE;

	DWPROF_OPAQUE(first);
	if (first > size)
		first = size;
	dwprof_read(thread, address, search->words, first);
	dwprof_read(thread, address + first, (char *)search->words + first, size - first);
}

static __always_inline int generated_is_in_program(struct task_struct___dwprof *task, __u64 address)
{
	return address >= BPF_CORE_READ(task, mm, start_code) &&
	       address < BPF_CORE_READ(task, mm, end_code);
}

/*
 * A process's first samples come before its regions are known, so the leaf's code is copied even if
 * it may be a library's.
 */
DWPROF_FUNCTION(generated_add_excerpts)
{
	struct generated_search *search = dwprof_spare(thread);
	struct dwprof_job *job = thread->job;
	struct dwprof_record *record = &job->record;
	const struct generated_regions *regions;

	if (!record->range_count)
		return 0;
	record->payload.offset = job->now.head_size;
	if (!generated_is_in_program(thread->task, job->registers.pc))
		generated_copy(thread, job->registers.pc);
	regions = bpf_map_lookup_elem(&generated, &record->pid);
	if (!regions)
		return 0;
	/* A leaf need not store its return address. */
	if (!DWPROF_CALL_PUSHES)
		generated_copy_if_known(thread, regions,
					record->registers[GENERATED_LINK_REGISTER]);
	search->regions = *regions;
	generated_read_words(thread, search, record->ranges[0].address);
	DWPROF_REPEAT(thread, generated_check_word, search,
		      record->ranges[0].bytes.size / sizeof(__u64), GENERATED_SEARCHED_WORDS);
	return 0;
}
