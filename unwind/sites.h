/*
 * Finds the site of an address. A table caches the recent ones; behind it, each image's rule_cache
 * keeps the rules.
 */
#pragma once

#include "core/catalog.h"
#include "modules/space.h"
#include "modules/store.h"
#include "unwind/rule_cache.h"
#include "unwind/site_table.h"

struct sites {
	struct catalog *catalog;
	struct store *store;
	struct code_source *source;
	bool hides_cfi;
	struct map anonymous; /* a rule_cache for the anonymous code of each space, by its tag */
	struct site_table table;
};

/* The site if it is cached, or NULL. It is valid until the next sites_find(). */
static inline const struct site *sites_peek(const struct sites *sites, const struct space *space,
					    struct site_key key)
{
	return site_table_find(&sites->table, space->tag, key);
}

/*
 * Gives a copy of the site, whose frame is NULL if the address is in no mapping. Without an @abi
 * it has no rule. @snapshot is of a thread that is just there, or NULL.
 */
MUST_CHECK struct error *sites_find(struct sites *sites, const struct abi *abi,
				    const struct space *space, struct site_key key,
				    const struct snapshot *snapshot, struct site *site);

/* Gives a frame to a @site that is in no mapping, and @rule, which may be NULL. */
MUST_CHECK struct error *sites_make_unmapped(struct sites *sites, const struct rule *rule,
					     struct site *site);

/* Gives the rule to try when @rule has led nowhere, or NULL. */
MUST_CHECK struct error *sites_next_rule(struct sites *sites, const struct abi *abi,
					 const struct space *space, struct site_key key,
					 const struct rule **rule);

/* Whether @address is in code and follows a call. It makes no site. */
MUST_CHECK struct error *sites_may_return_to(struct sites *sites, const struct abi *abi,
					     const struct space *space, uint64_t address,
					     bool *may_return);

/* Says what was called, if @address is a return address. The callee's address is in @space. */
MUST_CHECK struct error *sites_find_callee(struct sites *sites, const struct abi *abi,
					   const struct space *space, uint64_t address,
					   struct callee *callee);

/* Whether the call that ends at @address can put generated code in the callee's frame. */
MUST_CHECK struct error *sites_may_call_generated(struct sites *sites, const struct abi *abi,
						  const struct space *space, uint64_t address,
						  bool *may_call);

/* Forgets what was learnt from anonymous code, which may have been rewritten. */
void sites_expire(struct sites *sites);
void sites_expire_range(struct sites *sites, uint64_t start, uint64_t end);
void sites_deinit(struct sites *sites);
