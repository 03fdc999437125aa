/* Finds the site of an address: in the site table, or else from its mapping and its rule cache. */
#pragma once

#include "core/catalog.h"
#include "modules/space.h"
#include "modules/store.h"
#include "unwind/hook.h"
#include "unwind/site_table.h"
#include "unwind/sources.h"

struct sites {
	struct catalog *catalog;
	struct store *store;
	struct code_source *source;
	struct unwind_extensions extensions;
	bool hides_cfi;
	const struct unwind_hook *hook; /* or NULL */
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
 * Gives a copy of the site, whose frame is NULL if the address is in no mapping. Without an @abi it
 * has no rule. @snapshot is of a thread that was interrupted at the address, or NULL.
 */
MUST_CHECK struct error *sites_find(struct sites *sites, const struct abi *abi,
				    const struct space *space, struct site_key key,
				    const struct snapshot *snapshot, struct site *site);

/* Whether the site's rule is only a stand-in, until the hook declines its frame. */
bool site_is_deferred(const struct site *site);

/* Gives the best rule for @at, or NULL. */
MUST_CHECK struct error *sites_find_rule(const struct sites *sites, const struct location *at,
					 const struct rule **rule);

/* Gives a frame to a @site that is in no mapping, and @rule, which may be NULL. */
MUST_CHECK struct error *sites_make_unmapped(struct sites *sites, const struct rule *rule,
					     struct site *site);

/* Finds the code at an address, and makes no site. @at has no cache if that is not at hand. */
MUST_CHECK struct error *sites_locate(struct sites *sites, const struct abi *abi,
				      const struct space *space, struct site_key key,
				      struct location *at);

/* Forgets what was learnt from anonymous code, which may have been rewritten. */
void sites_expire(struct sites *sites);
void sites_expire_range(struct sites *sites, uint64_t start, uint64_t end);
void sites_deinit(struct sites *sites);
