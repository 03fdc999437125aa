/*
 * A rule says how to get from a frame to its caller: it gives a place for the caller's stack
 * pointer, its return address and each saved register. Every source of rules makes the same struct,
 * and rule_apply() runs it.
 *
 * As in DWARF, the CFA (canonical frame address) is the value that the stack pointer had in the
 * caller, before the call. A root is a frame that has no caller.
 */
#pragma once

#include "core/stack.h"
#include "unwind/frame_state.h"

/* As the base of a place: the CFA, in place of a register. */
#define PLACE_CFA UINT8_MAX

/* As the base of a place: what a runtime's function computes. It may lie on another stack. */
#define PLACE_COMPUTED (UINT8_MAX - 1)
typedef enum eval_result place_function(struct frame_state *state, uint64_t *value);

enum place_kind {
	PLACE_UNKNOWN,
	PLACE_SUM, /* base + offset */
	PLACE_AT,  /* in memory at base + offset */
	PLACE_EXPRESSION,
	PLACE_AT_EXPRESSION,
};

/* Where a value is. It has no padding, so that rules compare as bytes. */
struct place {
	uint8_t kind;
	uint8_t base; /* one of this frame's registers, or PLACE_CFA */
	uint16_t expression_size;
	int32_t offset;
	union {
		const uint8_t *expression; /* it lives as long as the rule cache */
		place_function *compute;
	};
};

struct saved_register {
	uint64_t number;
	struct place place;
};

/* How far a rule that is not from CFI can be trusted. */
enum certainty {
	CERTAINTY_GUESSED,
	CERTAINTY_LIKELY, /* it holds if the code keeps to the calling convention */
	CERTAINTY_PROVEN, /* it is what the code will do */
};

struct rule {
	uint8_t method;		   /* enum frame_method: what made the rule */
	uint8_t certainty;	   /* enum certainty */
	bool is_root;		   /* the frame has no caller, and the places are unused */
	bool is_root_in_child;	   /* the same, if the clone that has just been made returned 0 */
	bool may_return;	   /* CFI says that it is a root, but its code returns */
	bool is_from_own_exit;	   /* analysis followed the function to its own return */
	bool is_dead_end;	   /* the callers cannot be found, and the places are unused */
	bool is_being_overwritten; /* an exception is overwriting the frame: see lookahead.h */
	bool is_signal;		   /* the caller was interrupted, and is not in a call */
	bool is_planted;	   /* a runtime uses this as a return address, without a call */
	bool frames_caller;	   /* it makes its caller's frame, so the caller has none yet */
	bool may_be_tail_call;	   /* the return address may be one word higher than it says */
	bool resumes_coroutine;	   /* it leads from a scheduler's stack to its coroutine's... */
	bool releases_coroutine;   /* ...unless a callee has this flag, and then it is a root */
	bool is_simple;		   /* it can take the fast path: see rule_finish() */
	uint8_t saved_count;
	int32_t frame_pointer_offset; /* of a simple rule: where that is saved from the CFA, or 0 */
	uint64_t lost_registers;      /* callee-saved, perhaps changed, and not in @saved */
	struct place cfa;
	struct place return_address;
	struct saved_register saved[ARCH_REGISTER_COUNT]; /* only @saved_count of them are stored */
};

static inline struct place place_sum(uint8_t base, int32_t offset)
{
	return (struct place){ .kind = PLACE_SUM, .base = base, .offset = offset };
}

static inline struct place place_at(uint8_t base, int32_t offset)
{
	return (struct place){ .kind = PLACE_AT, .base = base, .offset = offset };
}

static inline struct place place_computed(place_function *compute, int32_t offset)
{
	return (struct place){ PLACE_SUM, PLACE_COMPUTED, .offset = offset, .compute = compute };
}

static inline bool place_is_in_frame(const struct place *place)
{
	return place->kind == PLACE_AT && place->base == PLACE_CFA && place->offset < 0;
}

static inline size_t rule_size(const struct rule *rule)
{
	return offsetof(struct rule, saved) + rule->saved_count * sizeof(rule->saved[0]);
}

/* A rule is made by rule_init(), then its places, then rule_finish(). */
void rule_init(struct rule *rule, enum frame_method method);

/* Says where the caller's register @number is. Once for each register at most. */
void rule_save(struct rule *rule, unsigned number, struct place place);
void rule_finish(struct rule *rule, const struct abi *abi);

/* Returns true, so that a function that has found this rule can return the call. */
bool rule_make_dead_end(struct rule *rule, enum frame_method method);

bool rule_saves(const struct rule *rule, unsigned number);

/* Whether the CFA is an offset from register @number. */
static inline bool rule_rests_on(const struct rule *rule, unsigned number)
{
	return !rule->is_root && rule->cfa.kind == PLACE_SUM && rule->cfa.base == number;
}

/* Whether the rule is that of a function's first instruction. */
bool rule_is_frameless(const struct rule *rule, const struct abi *abi);

/* Computes the state of the calling frame from that of the called one. @rule is not a root's. */
enum eval_result rule_apply(struct frame_state *state, const struct rule *rule,
			    struct frame_state *caller);
