/*
 * Rules for Go's code, from the table that its runtime keeps for tracebacks.
 *
 * They come before CFI, which a stripped program lacks, and which knows neither where the frame
 * pointer is saved nor where the runtime switches stacks.
 */
#pragma once

#include "modules/pclntab.h"
#include "unwind/rule.h"

/* An address in one of Go's functions. */
struct go_frame {
	struct image *image;
	struct pclntab_function function;
	uint64_t address;
	bool is_return;
	int32_t size; /* how far the stack pointer is below where it was at the entry */
};

bool go_is_runtime(const struct go_frame *frame, const char *name);

/* Four bytes of code, as a little-endian word. */
struct go_pattern {
	uint32_t mask, form;
};

/* How often it starts before the frame's address, in a short function, at multiples of @stride. */
unsigned go_count_before(const struct go_frame *frame, struct go_pattern pattern, unsigned stride);

/* The last part of runtime.gogo, which moves a thread onto a goroutine. */
bool go_is_gogo(const struct go_frame *frame);

/* These give the stack pointer that a goroutine had before its thread went to the system stack. */
enum eval_result go_leave_system_stack(struct frame_state *state, uint64_t *value);

/* In a call of C, asmcgocall keeps the g and a depth in its stack at these offsets in its frame. */
enum eval_result go_leave_cgo_call(struct frame_state *state, unsigned g_offset,
				   unsigned depth_offset, uint64_t *value);

/* A register of the goroutine that is waiting for the system stack. */
struct place go_place_in_sched(int32_t offset);

/* The rule of morestack once it is on the system stack. */
void go_resume_goroutine(struct rule *rule);

/* Each completes a @rule that so far has lost all registers but the frame pointer. */
void go_make_x86_64_rule(const struct go_frame *frame, struct rule *rule);
void go_make_arm64_rule(const struct go_frame *frame, struct rule *rule);
