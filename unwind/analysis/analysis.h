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

#include "unwind/analysis/callees.h"
#include "unwind/analysis/lookahead.h"

/* Sets @found if there is a rule of at least that certainty. @callees must belong to @code. */
MUST_CHECK struct error *analysis_derive(const struct abi *abi, const struct code *code,
					 struct callees *callees, const struct position *position,
					 enum certainty least, struct rule *rule, bool *found);

/* These run the functions of lookahead.h. */
MUST_CHECK struct error *analysis_find_tail_call(const struct abi *abi, const struct code *code,
						 struct callees *callees, uint64_t address,
						 uint64_t *target);
MUST_CHECK struct error *analysis_look_ahead(const struct abi *abi, const struct code *code,
					     struct callees *callees, uint64_t address,
					     struct lookahead *ahead);
MUST_CHECK struct error *analysis_find_landing(const struct abi *abi, const struct code *code,
					       struct callees *callees,
					       const struct position *position,
					       enum landing *landing);

/* Says what is called by the instruction that ends at @address. */
MUST_CHECK struct error *analysis_find_callee(const struct abi *abi, const struct code *code,
					      struct callees *callees, uint64_t address,
					      struct callee *callee);

/* Whether that call may go to other code, or its callee may jump there. In doubt, it may. */
MUST_CHECK struct error *analysis_may_leave_code(const struct abi *abi, const struct code *code,
						 struct callees *callees, uint64_t address,
						 bool *may_leave);
