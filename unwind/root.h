/*
 * Decides whether a stack has come to its root.
 *
 * The entry of a process and the child's side of clone are known by their code, and so is code
 * whose CFI says that it has no caller and which never returns. Those end a walk at once. All else
 * that looks like a root may be the result of a wrong rule, and is weighed here.
 */
#pragma once

#include "unwind/attempt.h"

/* An attempt that has found where the return address is, though that follows no call. */
struct trusted {
	const struct attempt *attempt; /* or NULL */
	bool is_proven;		       /* CFI and the code agree, or the code leaves no doubt */
};

/* Whether a frame with this first rule is a root, with no more to be weighed. */
static inline bool root_is_certain(const struct rule *rule)
{
	return rule->is_root && !rule->may_return &&
	       (rule->method == FOUND_BY_CFI || rule->certainty == CERTAINTY_PROVEN);
}

/* Ends the walk or takes a step, if @rule claims that the outermost frame may be a root. */
MUST_CHECK struct error *root_weigh_claim(struct walk *walk, const struct rule *rule,
					  bool *is_claim);

/* Ends the walk if the address is one that the maker of a fibre might have planted. */
MUST_CHECK struct error *root_follow_planted(struct walk *walk, struct trusted trusted);
