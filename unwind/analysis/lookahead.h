/*
 * Short looks along the code ahead, which say whether a rule from elsewhere can be believed.
 *
 * Unlike the rest of the analysis they run for code that has CFI, so each is bounded to a few
 * microseconds.
 */
#pragma once

#include "unwind/analysis/paths.h"

/* The first thing ahead of an interrupted instruction that says where its frame is. */
struct lookahead {
	enum {
		LOOKAHEAD_NOTHING,
		LOOKAHEAD_EXIT,	    /* a return, which proves @rule */
		LOOKAHEAD_CALL,	    /* a call, at which CFI is always exact */
		LOOKAHEAD_LOSES_SP, /* the stack pointer moves by an amount that is not fixed */
		LOOKAHEAD_ESCAPE,   /* the return that is ahead goes to no caller */
	} kind;
	uint64_t address;  /* of the instruction that loses it, or after the call */
	uint64_t next;	   /* what runs after that instruction, or 0 */
	int32_t sp_change; /* from here to the call */
	bool keeps_fp;	   /* the frame pointer does not change on the way */
	struct rule rule;
};

MUST_CHECK struct error *lookahead_find_frame(const struct location *at, struct lookahead *ahead);

/* Gives where the code jumps to, if it runs straight there and keeps its frame as it is; or 0. */
MUST_CHECK struct error *lookahead_find_tail_call(const struct location *at, uint64_t *target);

/*
 * To hand an exception to its handler, libgcc overwrites the saved registers of its own frame with
 * the handler's, and last of all its return address. It then leaves as if by a return.
 */
enum landing {
	LANDING_NONE,
	LANDING_OVERWRITES, /* that may have begun */
	LANDING_JUMPS,	    /* it is done, and the frame's callers cannot be found */
};

MUST_CHECK struct error *lookahead_find_landing(const struct location *at, enum landing *landing);

/* The same, within an analysis. */
enum landing lookahead_landing(struct paths *paths, uint64_t address);
