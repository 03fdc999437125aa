/* Knows which functions never return: imports by their names, and others by their code. */
#pragma once

#include "core/map.h"
#include "unwind/analysis/imports.h"
#include "unwind/analysis/jumps.h"

/* What has been learnt of one image, or of a space's anonymous code. All zeros is nothing. */
struct callees {
	struct map verdicts; /* by the address of a function or of an import's slot */
	struct imports imports;
	struct jumps jumps;
	struct decode_memo memo;
	unsigned depth; /* how many callees are being examined, one within the other */
};

/* Takes a call's target, or else the slot that holds it. When in doubt, the answer is yes. */
bool callees_may_return(struct code_reader *reader, uint64_t target, uint64_t slot);

/* Whether the function at @address may end otherwise than by returning to its caller. */
bool callees_may_jump_away(struct code_reader *reader, uint64_t address);

/* What a call goes to. All zeros is one that is not known. */
struct callee {
	uint64_t address;     /* in the same code; or 0 */
	struct import import; /* otherwise this, whose name may be empty */
};

struct callee callees_identify(struct code_reader *reader, const struct instruction *call);

void callees_deinit(struct callees *callees);
