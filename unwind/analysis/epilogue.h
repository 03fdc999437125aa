/* Derives a rule by looking ahead: what the code will do to return says where everything is now. */
#pragma once

#include "unwind/analysis/paths.h"

/* Fails unless an exit gives a rule of at least that certainty. @paths stays at that exit. */
bool epilogue_derive(struct paths *paths, const struct location *at, enum certainty least,
		     struct rule *rule);

/* Makes the rule of the exit at which @paths stands. */
bool epilogue_make_rule(struct paths *paths, struct rule *rule);

/* The same for a path whose state is the caller's, however it came by that. It has no certainty. */
bool epilogue_rule_of_path(const struct path *path, const struct abi *abi, struct rule *rule);

/* Where @value is at the start of its path. @anchor is the value of the rule's CFA. */
struct place epilogue_place_of(struct value value, struct value anchor);
