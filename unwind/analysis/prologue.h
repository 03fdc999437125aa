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
