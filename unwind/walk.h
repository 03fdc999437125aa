/* The state of one walk up one stack. unwinder.c takes the easy steps, and step.c the rest. */
#pragma once

#include "unwind/hook.h"
#include "unwind/sites.h"
#include "unwind/unwound.h"

/*
 * The fast path keeps only the stack and frame pointers up to date, and notes each frame's rule. If
 * a later rule needs other registers, step.c applies the noted rules to @state.
 */
struct walk {
	const struct abi *abi;
	const struct space *space;
	const struct snapshot *snapshot;
	uint64_t mode_bit; /* that of @abi, which may be NULL */
	struct sites *sites;
	struct unwind_hook *hook; /* or NULL */

	/* The stack so far. Each array has room for @max_depth. */
	uint32_t depth;
	uint32_t max_depth;
	struct frame **frames;
	struct frame_position *positions;
	const struct rule **rules; /* by which the fast path left each frame */

	struct site site; /* of the outermost frame so far */
	struct frame_state state;
	uint32_t state_depth; /* the depth at which the state was in the outermost frame */

	bool has_ended;
	struct unwound *result;
};

static inline void walk_push(struct walk *walk, const struct site *site, uint64_t stack_pointer)
{
	walk->frames[walk->depth] = site->frame;
	walk->positions[walk->depth++] =
		(struct frame_position){ site->address & ~walk->mode_bit, stack_pointer };
}

static inline void walk_end(struct walk *walk, enum stack_end reason)
{
	walk->result->stack.depth = walk->depth;
	walk->result->stack.end = reason;
	walk->has_ended = true;
}

static inline struct error *walk_find_site(struct walk *walk, struct site_key key,
					   struct site *site)
{
	return sites_find(walk->sites, walk->abi, walk->space, key,
			  walk->depth ? NULL : walk->snapshot, site);
}

static inline struct error *walk_locate(struct walk *walk, uint64_t address, bool is_return,
					struct location *at)
{
	return sites_locate(walk->sites, walk->abi, walk->space,
			    (struct site_key){ address, .is_return = is_return }, at);
}

/* Gives this copy of a @site its rule, if that was deferred. */
static inline struct error *walk_need_rule(struct walk *walk, struct site *site)
{
	struct location at;

	if (!site_is_deferred(site))
		return NULL;
	TRY(walk_locate(walk, site->address, site->is_return, &at));
	return sites_find_rule(walk->sites, &at, &site->rule);
}

/* Replaces @rule, which has led to no caller of the outermost frame, with the next best. */
static inline struct error *walk_next_rule(struct walk *walk, const struct rule **rule)
{
	struct location at;

	TRY(walk_locate(walk, walk->site.address, walk->site.is_return, &at));
	return sources_find_next(&at, (*rule)->method, rule);
}

/*
 * Whether any word from @start to @end could be a return address. Stacks are full of stale ones, so
 * this serves only to refute a guess.
 */
static inline struct error *walk_finds_return(struct walk *walk, uint64_t start, uint64_t end,
					      bool *found)
{
	const unsigned size = walk->abi->word_size;

	*found = false;
	for (uint64_t address = start, word; !*found && address < end; address += size) {
		struct location at;

		if (snapshot_read(walk->snapshot, address, size, &word) != SNAPSHOT_READ)
			continue;
		word &= walk->state.code_mask;
		*found = space_find(walk->space, word - 1);
		TRY(walk_locate(walk, word, true, &at));
		if (at.cache)
			TRY(rule_cache_follows_call(&at, found));
	}
	return NULL;
}

/* The copied range that holds @address, or an empty one. */
static inline struct snapshot_range walk_range_at(const struct walk *walk, uint64_t address)
{
	const struct snapshot_range *range = snapshot_range_at(walk->snapshot, address);

	return range ? *range : (struct snapshot_range){ 0 };
}
