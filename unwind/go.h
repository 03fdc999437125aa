/*
 * Rules for Go's code, from the table that its runtime keeps for tracebacks.
 *
 * They come before CFI, which a stripped program lacks, and which knows neither where the frame
 * pointer is saved nor where the runtime switches stacks.
 */
#pragma once

#include "modules/pclntab.h"
#include "unwind/frame_state.h"

/* Offsets in a g's sched, where a goroutine is saved while its thread is on the system stack. */
#define GO_SCHED_SP 0
#define GO_SCHED_PC 8

/* Sets @found, and if it is true, @rule. */
MUST_CHECK struct error *go_compile(struct image *image, const struct abi *abi, uint64_t address,
				    bool is_return, struct rule *rule, bool *found);

/* The value of a base that place_is_of_go(). */
enum eval_result go_evaluate(struct frame_state *state, uint8_t base, uint64_t *value);

/* The rest is for the architectures. */
struct go_frame {
	struct image *image;
	struct pclntab_function function;
	uint64_t address;
	bool is_return;
	int32_t size;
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

/* The rule of morestack once it is on the system stack. */
void go_resume_goroutine(struct rule *rule);

/* Each completes a @rule that so far has lost all registers but the frame pointer. */
void go_make_x86_64_rule(const struct go_frame *frame, struct rule *rule);
void go_make_arm64_rule(const struct go_frame *frame, struct rule *rule);
