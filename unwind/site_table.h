/*
 * A site is an address of code in one process, with its frame and its best rule. This hash table
 * keeps its sites in the order in which they came, so that it touches little memory and those of
 * one stack lie together. It is cleared when half full.
 */
#pragma once

#include "core/vector.h"
#include "unwind/rule.h"

#define SITE_TABLE_BITS 16
#define SITE_TABLE_SLOTS (1 << SITE_TABLE_BITS)

struct site {
	uint64_t address;
	uint64_t tag : 59; /* the space's, which is never 0 */
	uint64_t method : 3;
	uint64_t is_return : 1;
	uint64_t is_plausible : 1; /* it is not a return address, or it follows a call */
	const struct rule *rule;   /* the best one; NULL if the code is not at hand */
	struct frame *frame;
};

/* What a site is looked up by: a frame's address, and how it was found. */
struct site_key {
	uint64_t address;
	enum frame_method method;
	bool is_return;
	bool has_record; /* no part of the key: a new site in generated code needs no analysis */
};

/* All zeros is an empty one. */
struct site_table {
	size_t used;
	VECTOR(uint16_t) anonymous;	  /* the indexes of the sites in anonymous code */
	uint16_t slots[SITE_TABLE_SLOTS]; /* the index of a site; or 0, which has none */
	struct site sites[1 + SITE_TABLE_SLOTS / 2]; /* one without a tag has been dropped */
};

static inline size_t site_table_home(uint64_t tag, uint64_t address)
{
	return (address + (tag << 24)) * UINT64_C(0x9e3779b97f4a7c15) >> (64 - SITE_TABLE_BITS);
}

/* The site, or NULL. It is valid until the table changes. */
static inline const struct site *site_table_find(const struct site_table *table, uint64_t tag,
						 struct site_key key)
{
	for (size_t i = site_table_home(tag, key.address);; i = (i + 1) % SITE_TABLE_SLOTS) {
		const struct site *site = &table->sites[table->slots[i]];

		if (likely(site->address == key.address && site->tag == tag &&
			   site->method == key.method && site->is_return == key.is_return))
			return site;
		if (!table->slots[i])
			return NULL;
	}
}

/* @site has a frame, and is not in the table. Returns false without memory. */
MUST_CHECK bool site_table_add(struct site_table *table, const struct site *site);

void site_table_drop_anonymous(struct site_table *table, uint64_t start, uint64_t end);
void site_table_clear(struct site_table *table);
void site_table_deinit(struct site_table *table);
