/*
 * Decides whether a stack has come to its root.
 *
 * Some roots are certain: the entry of a process, the child's side of clone, and code that never
 * returns and whose CFI says that it has no caller. Anything else that looks like a root may come
 * from a wrong rule, and is checked here against the rest of the stack.
 */
#pragma once

#include "unwind/attempt.h"

/* An attempt that has found where the return address is, though that follows no call. */
struct trusted {
	const struct attempt *attempt; /* or NULL */
	bool is_proven;		       /* CFI and the code agree, or the code leaves no doubt */
};

/* Whether a frame with this best rule is a root, with no need for a check. */
static inline bool root_is_certain(const struct rule *rule)
{
	return rule->is_root && !rule->may_return &&
	       (rule->method == FOUND_BY_CFI || rule->certainty == CERTAINTY_PROVEN);
}

/*
 * If @rule says that the outermost frame may be a root, sets @is_claim, and ends the walk or takes
 * a step.
 */
MUST_CHECK struct error *root_weigh_claim(struct walk *walk, const struct rule *rule,
					  bool *is_claim);

/*
 * Ends the walk if the return address is a planted one: written by the maker of a fibre, and not by
 * a call.
 */
MUST_CHECK struct error *root_follow_planted(struct walk *walk, struct trusted trusted);
