/*
 * An attempt applies one rule to the walk's outermost frame, and holds the caller that this gives.
 * The walk does not change until the attempt is committed.
 *
 * The caller's site is plausible if the stack pointer has risen and the return address follows a
 * call.
 */
#pragma once

#include "unwind/walk.h"

struct attempt {
	const struct rule *rule; /* NULL if there was none to try */
	enum eval_result result;
	uint64_t fault_address;
	struct frame_state state; /* in the caller, if the result is good... */
	struct site site;	  /* ...and where that is */
};

MUST_CHECK struct error *attempt_try(struct walk *walk, const struct rule *rule,
				     struct attempt *attempt);

/* Makes the caller the outermost frame, or ends the walk if that is too deep. */
void attempt_commit(struct walk *walk, const struct attempt *attempt);

/* Whether its rule failed on stack that was not copied, rather than at a wild address. */
bool attempt_is_cut_off(const struct walk *walk, const struct attempt *attempt);

/* Ends the walk if what the rule needed is not in the snapshot. Returns whether it has ended. */
bool attempt_end_if_not_copied(struct walk *walk, const struct attempt *attempt);

/* Commits a plausible attempt. Else ends the walk, as not copied or for the reason @otherwise. */
void attempt_conclude(struct walk *walk, const struct attempt *attempt, enum stack_end otherwise);

/* Tries @rule, and concludes. */
MUST_CHECK struct error *attempt_last(struct walk *walk, const struct rule *rule,
				      enum stack_end otherwise);
