#include "unwind/rule_cache.h"

#include "unwind/analysis/analysis.h"
#include "unwind/cfi_check.h"
#include "unwind/go.h"

struct image_rule_cache {
	struct image_part part;
	struct rule_cache cache;
};

/* Stands in a map for the answer that there is no rule. */
static const char no_rule;

enum {
	AFTER_CALL = 1,
	AFTER_NO_CALL
};

enum {
	MAY_LEAVE = 1,
	STAYS
};

void rule_cache_forget_code(struct rule_cache *cache)
{
	callees_deinit(&cache->callees);
	cache->callees = (struct callees){ 0 };
	for (size_t i = 0; i < ARRAY_SIZE(cache->rules); i++)
		map_deinit(&cache->rules[i]);
	map_deinit(&cache->calls);
	map_deinit(&cache->leaves);
}

void rule_cache_deinit(struct rule_cache *cache)
{
	rule_cache_forget_code(cache);
	cfi_deinit(&cache->cfi);
	table_deinit(&cache->distinct);
	arena_deinit(&cache->arena);
	*cache = (struct rule_cache){ 0 };
}

static void free_part(struct image_part *part)
{
	struct image_rule_cache *owner = container_of(part, struct image_rule_cache, part);

	rule_cache_deinit(&owner->cache);
	free(owner);
}

struct rule_cache *rule_cache_of(struct image *image)
{
	if (!image->parts[IMAGE_RULES]) {
		struct image_rule_cache *owner = calloc(1, sizeof(*owner));

		if (!owner)
			return NULL;
		owner->part.free = free_part;
		image->parts[IMAGE_RULES] = &owner->part;
	}
	return &container_of(image->parts[IMAGE_RULES], struct image_rule_cache, part)->cache;
}

static bool rule_matches(const void *item, const void *key)
{
	return rule_size(item) == rule_size(key) && memcmp(item, key, rule_size(key)) == 0;
}

static const struct rule *intern(struct rule_cache *cache, const struct rule *rule)
{
	uint64_t hash = hash_bytes(rule, rule_size(rule));
	struct rule *kept = table_find(&cache->distinct, hash, rule_matches, rule);

	if (kept)
		return kept;
	kept = arena_copy(&cache->arena, rule, rule_size(rule));
	return kept && table_add(&cache->distinct, hash, kept) ? kept : NULL;
}

/*
 * The frame pointer points at the caller's, and the return address is the next word. A JIT compiler
 * that keeps frame pointers has set one up before any call. Elsewhere the register may still be a
 * caller's, so the rule is kept off the fast path, and the walker checks it.
 */
static void follow_frame_pointer(const struct location *at, struct rule *rule)
{
	const struct abi *abi = at->abi;

	rule_init(rule, FOUND_BY_FRAME_POINTER);
	rule->cfa = place_sum(abi->frame_pointer, 2 * abi->word_size);
	rule->return_address = place_at(PLACE_CFA, -abi->word_size);
	rule->lost_registers = abi->callee_saved;
	rule_save(rule, abi->frame_pointer, place_at(PLACE_CFA, -2 * abi->word_size));
	if (at->is_return && !at->code.image) {
		rule->certainty = CERTAINTY_LIKELY;
		/* With a link register, frame_record.h has more to do than the fast path can. */
		if (abi->pushed_by_call)
			rule_finish(rule, abi);
	}
}

struct error *location_analyse(const struct location *at, enum certainty least, struct rule *rule,
			       bool *found)
{
	const struct position position = { at->address, at->is_return };

	return analysis_derive(at->abi, &at->code, &at->cache->callees, &position, least, rule,
			       found);
}

struct error *location_compile_cfi(const struct location *at, struct rule *rule, bool *found)
{
	uint64_t address = at->address - at->is_return;

	if (at->code.image)
		return cfi_compile(&at->cache->cfi, at->code.image, at->abi, address, rule, found);
	return cfi_compile_generated(&at->cache->cfi, at->code.source, at->abi, address, rule,
				     found);
}

static struct error *make(const struct location *at, enum frame_method method, struct rule *rule,
			  bool *found)
{
	if (method == FOUND_BY_ANALYSIS)
		return location_analyse(at, CERTAINTY_GUESSED, rule, found);
	if (method == FOUND_BY_FRAME_POINTER) {
		follow_frame_pointer(at, rule);
		*found = true;
		return NULL;
	}
	if (at->code.image)
		TRY(go_compile(at->code.image, at->abi, at->address, at->is_return, rule, found));
	if (*found)
		return NULL;
	TRY(location_compile_cfi(at, rule, found));
	return *found ? cfi_check(at, rule, found) : NULL;
}

struct error *rule_cache_find(const struct location *at, enum frame_method method,
			      const struct rule **rule)
{
	struct map *rules = &at->cache->rules[method];
	uint64_t key = at->address << 1 | at->is_return;
	const void *known = map_get(rules, key);

	if (!known) {
		bool found = false;
		struct rule fresh;

		TRY(make(at, method, &fresh, &found));
		known = found ? (const void *)intern(at->cache, &fresh) : &no_rule;
		TRY_ALLOC(known && map_set(rules, key, known));
	}
	*rule = known == &no_rule ? NULL : known;
	return NULL;
}

struct error *rule_cache_follows_call(const struct location *at, bool *follows_call)
{
	uint64_t known = map_get_number(&at->cache->calls, at->address);

	if (!known) {
		known = at->abi->follows_call(&at->code, at->address) ? AFTER_CALL : AFTER_NO_CALL;
		TRY_ALLOC(map_set_number(&at->cache->calls, at->address, known));
	}
	*follows_call = known == AFTER_CALL;
	return NULL;
}

struct error *rule_cache_may_leave_code(const struct location *at, bool *may_leave)
{
	uint64_t known = map_get_number(&at->cache->leaves, at->address);

	*may_leave = known == MAY_LEAVE;
	if (known)
		return NULL;
	TRY(analysis_may_leave_code(at->abi, &at->code, &at->cache->callees, at->address,
				    may_leave));
	TRY_ALLOC(map_set_number(&at->cache->leaves, at->address, *may_leave ? MAY_LEAVE : STAYS));
	return NULL;
}
