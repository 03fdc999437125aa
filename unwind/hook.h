/* A hook gives the caller of a runtime's frame, from what it knows of one process and sample. */
#pragma once

#include "core/error.h"
#include "core/snapshot.h"
#include "core/stack.h"

struct rule;

/* A frame, as far as the unwinder has restored its registers. */
struct hook_frame {
	const struct frame *frame;
	uint64_t address;
	uint64_t known_registers;
	const uint64_t *registers;
	const struct rule *rule; /* the best of the usual ones */
	bool has_no_rule;	 /* it is asked again, since none of those has led to a caller */

	/* For code that the hook knows: gives the rule that analysis finds, or NULL. It is slow. */
	struct error *(*analyse)(const struct hook_frame *frame, const struct rule **rule);
};

/* Where a frame has its caller's state. A place is an address in the stack. */
struct frame_layout {
	uint64_t caller_stack_pointer;
	uint64_t return_address_place;	      /* 0 if it is in the link register */
	uint64_t places[ARCH_REGISTER_COUNT]; /* 0 for a register that is as the caller had it */
};

enum hook_answer {
	HOOK_DECLINES, /* the usual rules apply */
	HOOK_PROPOSES,
	HOOK_ENDS_STACK, /* the usual rules would go astray */
};

struct unwind_hook {
	/*
	 * @layout is all zeros. If a proposal finds no caller, it is asked again with @attempt + 1.
	 */
	enum hook_answer (*find_layout)(struct unwind_hook *hook, const struct hook_frame *frame,
					unsigned attempt, struct frame_layout *layout);

	/*
	 * Optional. Whether it will decline no frame at this address of generated code, which is
	 * then analysed only if it asks.
	 */
	bool (*knows_code)(const struct unwind_hook *hook, uint64_t address);

	/* As in struct runtime. */
	bool (*owns_record)(struct unwind_hook *hook, uint64_t stack_pointer, uint64_t record);

	/*
	 * It answers for most frames of generated code, by their registers. So the usual rules for
	 * such code are made only once it has declined a frame, and it must not look at them.
	 */
	bool defers_rules;
};
