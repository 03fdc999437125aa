/*
 * A site is all that the unwinder knows of one address in one space. A table caches the recent
 * ones, so that a frame costs one look-up; behind it, each image's rulebook keeps the rules.
 */
#pragma once

#include "core/catalog.h"
#include "modules/space.h"
#include "modules/store.h"
#include "unwind/rulebook.h"

#define SITE_TABLE_BITS 15

struct site {
	uint64_t address;
	uint64_t tag : 59; /* the space's */
	uint64_t method : 3;
	uint64_t is_return : 1;
	uint64_t is_credible : 1; /* it is not a return address, or it follows a call */
	const struct rule *rule;  /* the best one; NULL if the code is not at hand */
	struct frame *frame;
};

/* What a site is looked up by: a frame's address, and how it was found. */
struct site_key {
	uint64_t address;
	enum frame_method method;
	bool is_return;
};

struct sites {
	struct catalog *catalog;
	struct store *store;
	struct code_source *source;
	bool hides_cfi;
	struct map anonymous; /* a rulebook for the anonymous code of each space, by its tag */
	struct site table[1 << SITE_TABLE_BITS];
};

static inline size_t sites_index(const struct space *space, uint64_t address)
{
	return (address + (space->tag << 24)) * UINT64_C(0x9e3779b97f4a7c15) >>
	       (64 - SITE_TABLE_BITS);
}

/* The site if it is cached, or NULL. It is valid until the next sites_find(). */
static inline const struct site *sites_peek(const struct sites *sites, const struct space *space,
					    struct site_key key)
{
	const struct site *site = &sites->table[sites_index(space, key.address)];

	if (likely(site->address == key.address && site->tag == space->tag &&
		   site->method == key.method && site->is_return == key.is_return))
		return site;
	return NULL;
}

/*
 * Gives a copy of the site, whose frame is NULL if the address is in no mapping. Without an @abi
 * it has no rule.
 */
MUST_CHECK struct error *sites_find(struct sites *sites, const struct abi *abi,
				    const struct space *space, struct site_key key,
				    struct site *site);

/* Gives the rule to try when @rule has led nowhere, or NULL. */
MUST_CHECK struct error *sites_next_rule(struct sites *sites, const struct abi *abi,
					 const struct space *space, struct site_key key,
					 const struct rule **rule);

/* Whether @address is in code and follows a call. It makes no site. */
MUST_CHECK struct error *sites_may_return_to(struct sites *sites, const struct abi *abi,
					     const struct space *space, uint64_t address,
					     bool *may_return);

/* Forgets what was learnt from anonymous code, which may have been rewritten. */
void sites_expire(struct sites *sites);
void sites_deinit(struct sites *sites);
