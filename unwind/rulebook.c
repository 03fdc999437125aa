#include "unwind/rulebook.h"

#include "unwind/analysis/analysis.h"
#include "unwind/cfi_check.h"
#include "unwind/go.h"

struct image_rulebook {
	struct image_part part;
	struct rulebook book;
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

void rulebook_forget_code(struct rulebook *book)
{
	callees_deinit(&book->callees);
	book->callees = (struct callees){ 0 };
	for (size_t i = 0; i < ARRAY_SIZE(book->rules); i++)
		map_deinit(&book->rules[i]);
	map_deinit(&book->calls);
	map_deinit(&book->leaves);
}

void rulebook_deinit(struct rulebook *book)
{
	rulebook_forget_code(book);
	cfi_deinit(&book->cfi);
	table_deinit(&book->distinct);
	arena_deinit(&book->arena);
	*book = (struct rulebook){ 0 };
}

static void free_part(struct image_part *part)
{
	struct image_rulebook *owner = container_of(part, struct image_rulebook, part);

	rulebook_deinit(&owner->book);
	free(owner);
}

struct rulebook *rulebook_of(struct image *image)
{
	if (!image->parts[IMAGE_RULES]) {
		struct image_rulebook *owner = calloc(1, sizeof(*owner));

		if (!owner)
			return NULL;
		owner->part.free = free_part;
		image->parts[IMAGE_RULES] = &owner->part;
	}
	return &container_of(image->parts[IMAGE_RULES], struct image_rulebook, part)->book;
}

static bool rule_matches(const void *item, const void *key)
{
	return rule_size(item) == rule_size(key) && memcmp(item, key, rule_size(key)) == 0;
}

static const struct rule *intern(struct rulebook *book, const struct rule *rule)
{
	uint64_t hash = hash_bytes(rule, rule_size(rule));
	struct rule *kept = table_find(&book->distinct, hash, rule_matches, rule);

	if (kept)
		return kept;
	kept = arena_copy(&book->arena, rule, rule_size(rule));
	return kept && table_add(&book->distinct, hash, kept) ? kept : NULL;
}

/*
 * The frame pointer points at the caller's, and the return address is the next word. A JIT compiler
 * that keeps frame pointers has set one up before any call. Elsewhere the register may still be a
 * caller's, so the rule is kept off the fast path, and the walker checks it.
 */
static void follow_frame_pointer(const struct spot *spot, struct rule *rule)
{
	const struct abi *abi = spot->abi;

	rule_init(rule, FOUND_BY_FRAME_POINTER);
	rule->cfa = place_sum(abi->frame_pointer, 16);
	rule->return_address = place_at(PLACE_CFA, -8);
	rule->lost_registers = abi->callee_saved;
	rule_save(rule, abi->frame_pointer, place_at(PLACE_CFA, -16));
	if (spot->is_return && !spot->code.image) {
		rule->certainty = CERTAINTY_LIKELY;
		/* With a link register, frame_record.h has more to do than the fast path can. */
		if (abi->pushed_by_call)
			rule_finish(rule, abi);
	}
}

struct error *spot_analyse(const struct spot *spot, enum certainty least, struct rule *rule,
			   bool *found)
{
	const struct position position = { spot->address, spot->is_return };

	return analysis_derive(spot->abi, &spot->code, &spot->book->callees, &position, least, rule,
			       found);
}

struct error *spot_compile_cfi(const struct spot *spot, struct rule *rule, bool *found)
{
	uint64_t address = spot->address - spot->is_return;

	if (spot->code.image)
		return cfi_compile(&spot->book->cfi, spot->code.image, spot->abi, address, rule,
				   found);
	return cfi_compile_generated(&spot->book->cfi, spot->code.source, spot->abi, address, rule,
				     found);
}

static struct error *make(const struct spot *spot, enum frame_method method, struct rule *rule,
			  bool *found)
{
	if (method == FOUND_BY_ANALYSIS)
		return spot_analyse(spot, CERTAINTY_GUESSED, rule, found);
	if (method == FOUND_BY_FRAME_POINTER) {
		follow_frame_pointer(spot, rule);
		*found = true;
		return NULL;
	}
	if (spot->code.image)
		TRY(go_compile(spot->code.image, spot->abi, spot->address, spot->is_return, rule,
			       found));
	if (*found)
		return NULL;
	TRY(spot_compile_cfi(spot, rule, found));
	return *found ? cfi_check(spot, rule, found) : NULL;
}

struct error *rulebook_find(const struct spot *spot, enum frame_method method,
			    const struct rule **rule)
{
	struct map *rules = &spot->book->rules[method];
	uint64_t key = spot->address << 1 | spot->is_return;
	const void *known = map_get(rules, key);

	if (!known) {
		bool found = false;
		struct rule fresh;

		TRY(make(spot, method, &fresh, &found));
		known = found ? (const void *)intern(spot->book, &fresh) : &no_rule;
		TRY_ALLOC(known && map_set(rules, key, known));
	}
	*rule = known == &no_rule ? NULL : known;
	return NULL;
}

struct error *rulebook_follows_call(const struct spot *spot, bool *follows_call)
{
	uint64_t known = map_get_number(&spot->book->calls, spot->address);

	if (!known) {
		known = spot->abi->follows_call(&spot->code, spot->address) ? AFTER_CALL
									    : AFTER_NO_CALL;
		TRY_ALLOC(map_set_number(&spot->book->calls, spot->address, known));
	}
	*follows_call = known == AFTER_CALL;
	return NULL;
}

struct error *rulebook_may_leave_code(const struct spot *spot, bool *may_leave)
{
	uint64_t known = map_get_number(&spot->book->leaves, spot->address);

	*may_leave = known == MAY_LEAVE;
	if (known)
		return NULL;
	TRY(analysis_may_leave_code(spot->abi, &spot->code, &spot->book->callees, spot->address,
				    may_leave));
	TRY_ALLOC(
		map_set_number(&spot->book->leaves, spot->address, *may_leave ? MAY_LEAVE : STAYS));
	return NULL;
}
