/* A rule_cache makes the rules for some code as they are asked for, and keeps them. */
#pragma once

#include "core/arena.h"
#include "core/map.h"
#include "core/snapshot.h"
#include "core/table.h"
#include "unwind/analysis/callees.h"
#include "unwind/cfi.h"

/* All zeros is an empty one. */
struct rule_cache {
	struct cfi cfi;
	struct callees callees;
	struct map rules[FRAME_METHOD_COUNT]; /* by address */
	struct map calls;		      /* whether an address follows a call */
	struct map leaves;		      /* whether that call may lead out of this code */
	struct table distinct;		      /* few rules serve many addresses */
	struct arena arena;
};

/* The one for all of @image, which owns it. Returns NULL without memory. */
struct rule_cache *rule_cache_of(struct image *image);
void rule_cache_deinit(struct rule_cache *cache);

/* Forgets which address has which rule. The rules that it has given stay valid. */
void rule_cache_forget_code(struct rule_cache *cache);

/* A frame's position in some code. */
struct location {
	const struct abi *abi;
	struct rule_cache *cache;
	struct code code;
	uint64_t address;
	bool is_return;			 /* the frame is in the call that ends at @address */
	const struct snapshot *snapshot; /* of a thread that is just there; or NULL */
};

/* Gives the rule that @method has for @at, or NULL. It lives as long as the cache. */
MUST_CHECK struct error *rule_cache_find(const struct location *at, enum frame_method method,
					 const struct rule **rule);

MUST_CHECK struct error *rule_cache_follows_call(const struct location *at, bool *follows_call);

/* Whether the call that ends at @at may go to other code, or its callee may jump there. */
MUST_CHECK struct error *rule_cache_may_leave_code(const struct location *at, bool *may_leave);

/* These make a rule afresh, and check nothing. Analysis finds only one of at least that certainty.
 */
MUST_CHECK struct error *location_compile_cfi(const struct location *at, struct rule *rule,
					      bool *found);
MUST_CHECK struct error *location_analyse(const struct location *at, enum certainty least,
					  struct rule *rule, bool *found);
