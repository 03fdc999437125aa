/* A rulebook makes the rules for some code as they are asked for, and keeps them. */
#pragma once

#include "core/arena.h"
#include "core/map.h"
#include "core/snapshot.h"
#include "core/table.h"
#include "unwind/analysis/callees.h"
#include "unwind/cfi.h"

/* All zeros is an empty one. */
struct rulebook {
	struct cfi cfi;
	struct callees callees;
	struct map rules[FRAME_METHOD_COUNT]; /* by address */
	struct map calls;		      /* whether an address follows a call */
	struct map leaves;		      /* whether that call may lead out of this code */
	struct table distinct;		      /* few rules serve many addresses */
	struct arena arena;
};

/* The one for all of @image, which owns it. Returns NULL without memory. */
struct rulebook *rulebook_of(struct image *image);
void rulebook_deinit(struct rulebook *book);

/* Forgets which address has which rule. The rules that it has given stay valid. */
void rulebook_forget_code(struct rulebook *book);

/* A frame's position in some code. */
struct spot {
	const struct abi *abi;
	struct rulebook *book;
	struct code code;
	uint64_t address;
	bool is_return;			 /* the frame is in the call that ends at @address */
	const struct snapshot *snapshot; /* of a thread that is just there; or NULL */
};

/* Gives the rule that @method has for @spot, or NULL. It lives as long as the book. */
MUST_CHECK struct error *rulebook_find(const struct spot *spot, enum frame_method method,
				       const struct rule **rule);

MUST_CHECK struct error *rulebook_follows_call(const struct spot *spot, bool *follows_call);

/* Whether the call that ends at @spot may go to other code, or its callee may jump there. */
MUST_CHECK struct error *rulebook_may_leave_code(const struct spot *spot, bool *may_leave);

/* These make a rule afresh, and check nothing. Analysis finds only one of at least that certainty.
 */
MUST_CHECK struct error *spot_compile_cfi(const struct spot *spot, struct rule *rule, bool *found);
MUST_CHECK struct error *spot_analyse(const struct spot *spot, enum certainty least,
				      struct rule *rule, bool *found);
