/*
 * Code analysis makes a rule where there is no CFI, by decoding instructions and following the
 * stack pointer along the control flow. docs/unwinding.md has the outline. The parts, bottom up:
 *
 *   instruction.h      what an architecture's decoder says of an instruction
 *   code_reader.h      reads and decodes the code, within a budget
 *   state.h            registers and memory, in terms of their values at the start
 *   paths.h            the walk over the control flow; callees.h says which calls return
 *   epilogue.h         a rule from a path to the function's exit
 *   prologue.h         a rule from a path from its entry, which entries.h and jumps.h propose
 *   large_functions.h  the rules of a whole function, where neither of those reaches
 *   lookahead.h        short walks ahead, to check CFI
 *   roots.h            code that has no caller
 */
#pragma once

#include "unwind/rule_cache.h"

/* Makes a rule afresh. Sets @found if there is one of at least that certainty. */
MUST_CHECK struct error *analysis_derive(const struct location *at, enum certainty least,
					 struct rule *rule, bool *found);
