/* What a call leads to. Imports are judged by their names, and other functions by their code. */
#pragma once

#include "unwind/analysis/code_reader.h"

/* Takes a call's target, or else the slot that holds it. When in doubt, the answer is yes. */
bool callees_may_return(struct code_reader *reader, uint64_t target, uint64_t slot);

/* Whether the call that ends at @at may lead out of this code. When in doubt, it may. */
MUST_CHECK struct error *callees_may_leave_code(const struct location *at, bool *may_leave);

/* All zeros is one that is not known. */
struct callee {
	uint64_t address;     /* in the same code; or 0 */
	struct import import; /* otherwise this, whose name may be empty */
};

/* Says what @call calls. */
void callees_name(struct code_reader *reader, const struct instruction *call,
		  struct callee *callee);

/* The same, for the instruction that ends at @at. */
MUST_CHECK struct error *callees_identify(const struct location *at, struct callee *callee);
