/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Finds the way back from a call that was made on a second stack, as by Rust's stacker. The
 * function that switches keeps its old stack pointer in a register, which its callees save or leave
 * alone. It is known by its code: it sets the stack pointer, and calls. A fibre has no such frame.
 *
 * This only chooses what to copy. BPF programs and user space share it, so job.bpf.h or
 * user_space.h must come first, for the loops.
 */
#pragma once

#include "stacks.h"

/* How far up a second stack its first frame is looked for, and how large a frame may be. */
#define DWPROF_MAX_SECOND_STACK (8 << 20)
#define DWPROF_MAX_FRAME (256 << 10)
#define DWPROF_MAX_FRAME_COUNT 8192

/* How far below the top the old stack pointer may have been saved. */
#define DWPROF_MAX_SAVED_DEPTH (16 << 10)

/* What a callee may have saved above its frame record. */
#define DWPROF_ABOVE_RECORD 128

/* How many places under the end of a mapping may hold the first return address. */
#define DWPROF_TOP_PLACES 4

#define DWPROF_STACK_PAGE 4096

struct dwprof_way_back {
	__u64 sp;
	__u64 limit; /* the stack ends here at the latest; exactly here once its top is found */
	__u64 fp;
	__u64 at;    /* where the search is */
	__u64 found; /* the stack pointer on the stack before, or 0 */
};

DWPROF_INLINE int dwprof_may_be_address(__u64 word)
{
	return word >= 1 << 16 && word < 1ULL << 48;
}

#if defined(__TARGET_ARCH_arm64) || defined(__aarch64__)
/* A call pushes nothing, so the first frame is found only by way of frame records. */
#define DWPROF_HAS_RETURN_AT_TOP 0

/* Without its signature. */
DWPROF_INLINE __u64 dwprof_code_address(__u64 word)
{
	return word << 16 >> 16;
}

/* Whether @code, the 8 bytes before some address, ends in bl or blr. */
DWPROF_INLINE int dwprof_ends_in_call(__u64 code)
{
	return code >> 58 == 0x25 || (code >> 32 & 0xfffffc1f) == 0xd63f0000;
}

/* Whether they hold mov sp, xN. */
DWPROF_INLINE __u64 dwprof_sets_sp(__u64 code)
{
	return (code & 0xfffffc1f) == 0x9100001f || (code >> 32 & 0xfffffc1f) == 0x9100001f;
}
#else
#define DWPROF_HAS_RETURN_AT_TOP 1

DWPROF_INLINE __u64 dwprof_code_address(__u64 word)
{
	return word;
}

/* Whether @code, the 8 bytes before some address, ends in a call: direct, by the GOT, or by a
 * register. */
DWPROF_INLINE int dwprof_ends_in_call(__u64 code)
{
	/* A product is zero if a factor is, and takes no branch. */
	return ((code >> 24 & 0xff) ^ 0xe8) * ((code >> 16 & 0xffff) ^ 0x15ff) *
		       ((code >> 48 & 0xf8ff) ^ 0xd0ff) * ((code >> 40 & 0xf8ff) ^ 0x50ff) ==
	       0;
}

/* Sets the top bit of each byte of @code that has @form under @mask, and no other bit. */
DWPROF_INLINE __u64 dwprof_match_bytes(__u64 code, __u8 mask, __u8 form)
{
	const __u64 ones = 0x0101010101010101, low = 0x7f * ones;
	__u64 difference = (code & mask * ones) ^ form * ones;

	return ~(((difference & low) + low) | difference | low);
}

/* Whether they hold a mov or a lea to %rsp. It has no branches, which the verifier would follow. */
DWPROF_INLINE __u64 dwprof_sets_sp(__u64 code)
{
	__u64 prefix = dwprof_match_bytes(code, 0xf8, 0x48);
	__u64 store = dwprof_match_bytes(code >> 8, 0xff, 0x89) &
		      dwprof_match_bytes(code >> 16, 0xc7, 0xc4) & dwprof_match_bytes(code, 1, 0);
	__u64 load = (dwprof_match_bytes(code >> 8, 0xff, 0x8b) |
		      dwprof_match_bytes(code >> 8, 0xff, 0x8d)) &
		     dwprof_match_bytes(code >> 16, 0x38, 0x20) & dwprof_match_bytes(code, 4, 0);

	return prefix & (store | load);
}
#endif

/* Whether the word at @slot is a return address. */
DWPROF_SHARED(dwprof_holds_return, struct dwprof_way_back, search, slot)
{
	__u64 address = dwprof_code_address(dwprof_word(thread, slot));

	return dwprof_may_be_address(address) &&
	       dwprof_ends_in_call(dwprof_word(thread, address - 8));
}

/* Whether it is one into a function that has set the stack pointer just before the call. */
DWPROF_SHARED(dwprof_holds_switch, struct dwprof_way_back, search, slot)
{
	__u64 address = dwprof_code_address(dwprof_word(thread, slot)), code;

	if (!dwprof_may_be_address(address))
		return 0;
	code = dwprof_word(thread, address - 8);
	if (!dwprof_ends_in_call(code))
		return 0;
	/* Up to 16 bytes before it, in words that overlap. */
	for (__u64 back = 12; !dwprof_sets_sp(code); back += 4) {
		if (back > 16)
			return 0;
		code = dwprof_word(thread, address - back);
	}
	return 1;
}

/* The function that switches has pushed one register, or three, and kept the stack pointer. */
DWPROF_INLINE int dwprof_leads_back(const struct dwprof_thread *thread,
				    struct dwprof_way_back *search, __u64 word)
{
	return dwprof_may_be_address(word) && word % 16 == 0 &&
	       (word < search->sp || word >= search->limit) &&
	       (dwprof_holds_return(thread, search, word + 8) ||
		dwprof_holds_return(thread, search, word + 24));
}

/* Ends at the last frame record on this stack. */
DWPROF_STEP(dwprof_check_record, struct dwprof_way_back, search)
{
	__u64 next = dwprof_word(thread, search->at);

	if (next <= search->at || next >= search->limit || next - search->at > DWPROF_MAX_FRAME) {
		search->found = next;
		return 1;
	}
	search->at = next;
	return 0;
}

/* These two end just above a return address of the function that switches, and set the limit. */
DWPROF_STEP(dwprof_check_mapping_end, struct dwprof_way_back, search)
{
	search->at -= 16;
	if (!dwprof_holds_switch(thread, search, search->at - 8))
		return 0;
	search->limit = search->at;
	return 1;
}

DWPROF_STEP(dwprof_check_page_end, struct dwprof_way_back, search)
{
	if (search->at + DWPROF_STACK_PAGE >= search->limit)
		return 1;
	search->at += DWPROF_STACK_PAGE;
	if (!dwprof_holds_switch(thread, search, search->at - 8))
		return 0;
	search->limit = search->at;
	return 1;
}

/* From the top down, the first callee to use the register has saved it. */
DWPROF_STEP(dwprof_check_saved_word, struct dwprof_way_back, search)
{
	search->at -= 8;
	if (search->at < search->sp)
		return 1;
	search->found = dwprof_word(thread, search->at);
	if (dwprof_leads_back(thread, search, search->found))
		return 1;
	search->found = 0;
	return 0;
}

DWPROF_INLINE int dwprof_follow_records(const struct dwprof_thread *thread,
					struct dwprof_way_back *search)
{
	if (search->fp < search->sp || search->fp >= search->limit)
		return 0;
	search->at = search->fp;
	DWPROF_REPEAT(thread, dwprof_check_record, search, DWPROF_MAX_FRAME_COUNT,
		      DWPROF_MAX_FRAME_COUNT);
	if (!search->found || !dwprof_holds_switch(thread, search, search->at + 8)) {
		search->found = 0;
		return 0;
	}
	if (search->limit - search->at > DWPROF_ABOVE_RECORD)
		search->limit = search->at + DWPROF_ABOVE_RECORD;
	return 1;
}

/* The top is at the end of its mapping; or of some page, if the kernel has merged two mappings. */
DWPROF_INLINE int dwprof_find_first_frame(const struct dwprof_thread *thread,
					  struct dwprof_way_back *search, __u32 reach)
{
	search->at = search->limit + 16;
	DWPROF_REPEAT(thread, dwprof_check_mapping_end, search, DWPROF_TOP_PLACES,
		      DWPROF_TOP_PLACES);
	if (search->at == search->limit)
		return 1;
	search->at = search->sp & -DWPROF_STACK_PAGE;
	DWPROF_REPEAT(thread, dwprof_check_page_end, search, reach / DWPROF_STACK_PAGE,
		      DWPROF_MAX_SECOND_STACK / DWPROF_STACK_PAGE);
	return search->at == search->limit;
}

/*
 * Sets @search->found if there is a way back. Returns whether the limit is then the stack's top,
 * which is looked for in the pages up to @reach bytes above the stack pointer.
 */
DWPROF_INLINE int dwprof_find_way_back(const struct dwprof_thread *thread,
				       struct dwprof_way_back *search, __u32 reach)
{
	int has_top;

	search->found = 0;
	if (dwprof_follow_records(thread, search))
		return 1;
	has_top = DWPROF_HAS_RETURN_AT_TOP && dwprof_find_first_frame(thread, search, reach);
	if (has_top)
		DWPROF_REPEAT(thread, dwprof_check_saved_word, search, DWPROF_MAX_SAVED_DEPTH / 8,
			      DWPROF_MAX_SAVED_DEPTH / 8);
	if (!search->found && dwprof_leads_back(thread, search, search->fp))
		search->found = search->fp;
	return has_top && search->found;
}
