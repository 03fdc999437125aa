/*
 * Derives a rule by looking back: what the code has done since its function's entry says where
 * everything is now. This needs no return, but it must first find that entry.
 */
#pragma once

#include "unwind/analysis/paths.h"

/* Fails if no entry leads to @position. */
bool prologue_derive(struct paths *paths, struct code_reader *reader,
		     const struct position *position, struct rule *rule);

/* The same for a block that lies apart from its function. It does not guess. */
bool prologue_derive_cold(struct paths *paths, struct code_reader *reader,
			  const struct position *position, struct rule *rule);

/*
 * Whether the position is in a generated function that begins with a call, and has yet to make it.
 * The callee may be a shared prologue, so what comes after says nothing of the frame before.
 */
bool prologue_is_opening_call(struct code_reader *reader, const struct position *position);
