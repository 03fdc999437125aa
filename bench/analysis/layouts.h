/*
 * The layout of the frame at each instruction, from a walk of each function whose bounds the CFI
 * gives. It relates rules that rest on different registers, as the CFI's and the analysis's mostly
 * do on arm64. And it shows where CFI is false, as clang's there is in prologues and epilogues.
 */
#pragma once

#include "modules/ranges.h"
#include "unwind/rule_cache.h"

struct layout {
	bool has_sp, has_fp; /* whether that register is a known distance below the CFA... */
	int32_t sp, fp;	     /* ...and how far */
	bool is_link_intact; /* the link register holds the return address */
	int32_t return_slot; /* where that is saved, from the CFA; or 0 */
};

/* Those of one function. All zeros is none. */
struct layouts {
	struct code_range function;
	VECTOR(struct layout) by_offset;
};

/* Gives the layout at @at, which is all zeros if no path from the entry surely leads there. */
MUST_CHECK struct error *layouts_find(struct layouts *layouts, const struct location *at,
				      struct layout *layout);

/* Whether the layout can tell if @rule is true. */
bool layout_can_judge(const struct layout *layout, const struct rule *rule, const struct abi *abi);

/* Whether such a rule has the true CFA and return address. */
bool layout_confirms(const struct layout *layout, const struct rule *rule, const struct abi *abi);
