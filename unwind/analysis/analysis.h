/*
 * Code analysis makes a rule where there is no CFI, by decoding instructions and following the
 * stack pointer along the control flow. docs/unwinding.md has the outline; the parts, bottom up:
 *
 *   instruction.h  what a decoder says of an instruction
 *   listing.h      the code, and the budget
 *   state.h        registers and memory, in terms of an earlier moment
 *   paths.h        the walk over the control flow, which asks callees.h whether calls return
 *   epilogue.h     a rule from the way to an exit
 *   prologue.h     a rule from the way from an entry, which entries.h and jumps.h propose
 *   lookahead.h    short looks ahead, to check CFI
 *   roots.h        code that has no caller
 */
#pragma once

#include "unwind/rule_cache.h"

/* Makes a rule afresh. Sets @found if there is one of at least that certainty. */
MUST_CHECK struct error *analysis_derive(const struct location *at, enum certainty least,
					 struct rule *rule, bool *found);
