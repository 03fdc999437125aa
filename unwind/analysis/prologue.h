/*
 * Derives a rule by looking back: what the code has done since its function's entry says where
 * everything is now. This needs no return, but it must first find that entry.
 */
#pragma once

#include "unwind/analysis/paths.h"

/* Fails if no entry leads to @at. */
bool prologue_derive(struct paths *paths, const struct location *at, struct rule *rule);

/* The same for a block that lies apart from its function. It does not guess. */
bool prologue_derive_cold(struct paths *paths, const struct location *at, struct rule *rule);

/* What the code says of the claim that it was entered by a call. */
enum evidence {
	NO_EVIDENCE,
	CONFIRMED,
	REFUTED,
};

/* For a path from a function's supposed entry, at PATHS_AT_CALL and at PATHS_AT_EXIT. */
enum evidence prologue_judge_call(const struct path *path, const struct abi *abi);
enum evidence prologue_judge_exit(const struct path *path, const struct abi *abi);

/* Makes the rule for the point that such a path has come to, if it still knows the frame. */
bool prologue_make_rule(const struct state *state, const struct abi *abi, bool is_return,
			struct rule *rule);
